// How tests and benchmarks name the scripted agent, and write its prompts.
import { ROOT } from './scratch.js';

export const SCRIPTED = `${ROOT}test/support/scripted-agent.js`;

/** The value of the setting `agents`, with the scripted agent as `scripted`. */
export function agentsSetting(others = {}) {
  return JSON.stringify({
    scripted: { command: process.execPath, args: [SCRIPTED], skillsVariable: 'SKILLS' },
    ...others,
  });
}

/** A prompt that has the scripted agent take these steps. */
export const script = (...steps) => JSON.stringify(steps);

/** The step of a shell tool that asks first. */
export const shell = (command, more) => ({
  tool: 'shell',
  kind: 'execute',
  input: { command },
  ...more,
});

/** The step that sends one `session/update`. */
export const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } });

/** The step that asks for permission, and says the answer. Each option is its kind, or `kind:id`. */
export const permission = (toolCall, options = ['allow_once', 'reject_once']) => ({
  ask: {
    method: 'session/request_permission',
    params: {
      toolCall: { toolCallId: 'call', ...toolCall },
      options: options.map((each) => ({
        kind: each.split(':')[0],
        optionId: each.split(':').at(-1),
        name: each.split(':').at(-1).toUpperCase(),
      })),
    },
  },
});

/** The step that has a form filled in, and says the answer. */
export const form = (properties, required = []) => ({
  ask: {
    method: 'elicitation/create',
    params: {
      mode: 'form',
      message: 'Tell me.',
      requestedSchema: { type: 'object', properties, required },
    },
  },
});

export const MCP_SERVER = `${ROOT}test/support/mcp-server.js`;

/** The value of the setting `mcpServers`: one that works, and one whose program fails. */
export function serversSetting(others = {}) {
  const server = { command: process.execPath, args: [MCP_SERVER] };
  return JSON.stringify({
    loud: {
      ...server,
      description: 'It shouts.',
      configurable: ['VOICE', 'BROKEN_WHILE', 'HANGS_WHILE'],
    },
    broken: { ...server, env: { BROKEN_WHILE: '/' } },
    ...others,
  });
}

/** The step that calls a tool of an MCP server, and says what it gave. With `asks`, it asks first. */
export const mcp = (server, name, input = {}, more) => ({ mcp: [server, name], input, ...more });

/** The same for one of Holdfast's own. */
export const own = (...args) => mcp('holdfast', ...args);
