// Describes calls to Holdfast's own tools as permission requests that rules and modes can judge. Each
// request is computed twice: from the tool's input when the agent asks for permission, and from the
// call that then reaches the supervisor. An approval counts only if both give the same key.
import { resolve } from 'node:path';
import { isPlainObject } from '../../protocol/codec.js';
import {
  DEFAULT_SESSION,
  OWN_TOOLS,
  taskSuffix,
  sendToolWrites,
  type OwnTool,
} from '../../protocol/own-tools.js';
import { OWN_SERVER } from '../../protocol/tooling.js';
import { hashOf } from '../../system/hash.js';
import type { AgentSession } from '../agent-session.js';
import { installedAgents } from '../process/catalog.js';
import type { Subject } from './decide.js';
import { MAX_LINE_LENGTH } from './shell-line.js';

/** The shells whose syntax `parseShellLine` understands. */
const POSIX_SHELL = /^(?:bash|zsh|sh|dash)$/;

export interface PermissionRequest {
  /**
   * Identifies the action: equal for a tool's input and the resulting call, if they do the same thing.
   */
  key: string;
  subject: Subject;
}

type Fields = Record<string, unknown>;

function ownToolRequest(
  tool: OwnTool,
  kind: string,
  essence: unknown[] = [],
  more: Partial<Subject> = {},
): PermissionRequest {
  const command = more.command?.slice(0, MAX_LINE_LENGTH + 1);
  return {
    key: hashOf(JSON.stringify([tool, kind, ...essence])),
    subject: { name: `mcp__${OWN_SERVER}__${tool}`, kind, own: true, ...more, command },
  };
}

function textIn(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** A call that only reads or stops the agent's own tasks. Every mode allows the kind `think`. */
export function harmlessRequest(tool: OwnTool): PermissionRequest {
  return ownToolRequest(tool, 'think');
}

/** `session` is the task's short name, `shell` is the shell running there, and `cwd` is unresolved. */
export function execRequest(
  { session, command, nested, cwd }: Fields,
  shell = 'bash',
): PermissionRequest {
  if (command === undefined) return harmlessRequest('exec');
  // Rules and the approver see `cwd` as an explicit `cd`.
  const move = typeof cwd === 'string' ? `cd '${cwd.replaceAll("'", `'\\''`)}' && ` : '';
  return ownToolRequest(
    'exec',
    'execute',
    [session, move ? [move, command] : command, Boolean(nested)],
    {
      command: typeof command === 'string' ? move + command : undefined,
      unclear: !POSIX_SHELL.test(shell),
    },
  );
}

/** `cwd` is absolute. */
export function startRequest(
  { command, shell = 'bash', env, cwd, sandbox }: Fields,
  tool: OwnTool = 'start',
): PermissionRequest {
  const variables = Object.entries(isPlainObject(env) ? env : {}).sort();
  // A variable such as BASH_ENV can make a shell run anything, and `shell` can name any program.
  const unclear = variables.length > 0 || !POSIX_SHELL.test(String(shell));
  if (command === undefined && !unclear) return harmlessRequest(tool);
  return ownToolRequest('start', 'execute', [command, shell, variables, cwd, sandbox], {
    command: textIn(command ?? shell),
    unclear,
  });
}

/** A command can be typed in any number of pieces, so no piece is ever known to be safe. */
export function writeRequest({
  session,
  text,
  paste,
  keys,
  enter,
  secret,
}: Fields): PermissionRequest {
  // Requests are stored, so a secret is left out. Only a password prompt can receive one.
  const typed = secret ? undefined : textIn(text ?? paste);
  return ownToolRequest(
    'send',
    'execute',
    [session, typed, Boolean(secret), keys, Boolean(enter)],
    {
      command: typed,
      unclear: true,
    },
  );
}

export function monitorRequest({ session, condition }: Fields): PermissionRequest {
  const { kind, command, url } = Object(condition);
  if (kind === 'custom_probe')
    return ownToolRequest('monitor', 'execute', [session, command], { command: textIn(command) });
  return kind === 'http_ready'
    ? ownToolRequest('monitor', 'fetch', [url], { url: textIn(url) })
    : harmlessRequest('monitor');
}

export function childAgentRequest({
  text,
  agentId,
  cwd,
  sandbox,
  modelId,
  approvalMode,
  planMode,
}: Fields): PermissionRequest {
  return ownToolRequest('agent_start', 'other', [
    text,
    agentId,
    cwd,
    sandbox,
    modelId,
    approvalMode,
    Boolean(planMode),
  ]);
}

export function promptRequest({ session, text }: Fields): PermissionRequest {
  return ownToolRequest('agent_prompt', 'other', [session, text]);
}

/** Returns a task's short name, without the parent's suffix, given its name or id. */
export function taskName({ id, host }: AgentSession, given: unknown): unknown {
  const name =
    host.family.childrenOf(id).find(({ sessionId }) => sessionId === given)?.name ?? given;
  return typeof name === 'string' && name.endsWith(taskSuffix(id))
    ? name.slice(0, -taskSuffix(id).length)
    : name;
}

export function taskDirectory({ description }: AgentSession, given: unknown): string {
  return resolve(description.cwd, textIn(given) ?? '.');
}

/** Returns `undefined` unless the tool is one of Holdfast's own. */
export function requestsOfTool(
  parent: AgentSession,
  { name }: Subject,
  input?: Fields,
): PermissionRequest[] | undefined {
  const tool = OWN_TOOLS.find((each) => name === `mcp__${OWN_SERVER}__${each}`);
  if (!tool) return undefined;
  // Without input there is nothing to judge yet. The gate judges the call when it arrives.
  if (!input) return [harmlessRequest(tool)];
  const placed = {
    ...input,
    session: taskName(parent, input.session ?? DEFAULT_SESSION),
    cwd: taskDirectory(parent, input.cwd),
  };
  switch (tool) {
    case 'exec':
      return [execRequest({ ...placed, cwd: input.cwd })];
    case 'start':
      return [startRequest(placed)];
    case 'send': {
      const { text, keys, paste, enter, secret } = input;
      const given = {
        text: textIn(text),
        keys: Array.isArray(keys) ? keys : undefined,
        paste: Boolean(paste),
      };
      const writes = sendToolWrites({
        ...given,
        enter: typeof enter === 'boolean' ? enter : undefined,
        secret: secret === true,
      });
      return (writes.length > 0 ? writes : [{}]).map((write) =>
        writeRequest({ ...write, session: placed.session }),
      );
    }
    case 'monitor':
      return [monitorRequest(placed)];
    case 'agent_start': {
      // The tool defaults to the only installed agent.
      const agentId =
        input.agent ??
        Object.entries(installedAgents(parent.host.settings)).find(([, is]) => is)?.[0];
      return [childAgentRequest({ ...placed, text: input.prompt, agentId, modelId: input.model })];
    }
    case 'agent_prompt':
      return [promptRequest({ ...placed, text: input.prompt })];
    default:
      return [harmlessRequest(tool)];
  }
}
