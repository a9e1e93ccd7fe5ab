// Settings for the scripted agent, and builders for its prompts, shared by tests and benchmarks.
import { ROOT } from './scratch.js';

export const SCRIPTED = `${ROOT}test/support/scripted-agent.js`;

/** The value of the setting `agents`, with the scripted agent as `scripted`. */
export function agentsSetting(others = {}) {
  return JSON.stringify({
    scripted: { command: process.execPath, args: [SCRIPTED], skillsVariable: 'SKILLS' },
    ...others,
  });
}

/** Builds a prompt that makes the scripted agent run these steps. */
export const script = (...steps) => JSON.stringify(steps);

/** A step that runs a shell tool after asking permission. */
export const shell = (command, more) => ({
  tool: 'shell',
  kind: 'execute',
  input: { command },
  ...more,
});

/** The step that sends one `session/update`. */
export const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } });

/** A step that asks permission and prints the reply. Each option is a kind, or `kind:id`. */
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

/** A step that requests a form and prints the reply. */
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

/** The value of the setting `mcpServers`: one working server, and one that fails to start. */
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

/** A step that calls an MCP server's tool and prints the result. With `asks`, it asks permission first. */
export const mcp = (server, name, input = {}, more) => ({ mcp: [server, name], input, ...more });

/** A step that calls one of Holdfast's own MCP tools. */
export const own = (...args) => mcp('holdfast', ...args);
