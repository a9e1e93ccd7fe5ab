// Describes calls to Holdfast's "own tools", the MCP tools that it gives every agent, as permission
// requests that rules and modes can judge. Each request is computed twice: from the tool's input
// when the agent asks for permission, and from the call that then reaches the supervisor. An
// approval counts only if both have the same key.
import { resolve } from 'node:path';
import { isPlainObject } from '../../protocol/codec.js';
import {
  DEFAULT_SESSION,
  OWN_TOOLS,
  sendToolWrites,
  taskSuffix,
  type OwnTool,
} from '../../protocol/own-tools.js';
import { OWN_SERVER } from '../../protocol/tooling.js';
import { hashOf } from '../../system/hash.js';
import type { AgentContext } from '../core/context.js';
import { installedAgents } from '../process/catalog.js';
import type { PermissionRequest, Subject } from './decide.js';
import { MAX_LINE_LENGTH } from './shell-line.js';

/** The shells whose syntax `parseShellLine` understands. */
const POSIX_SHELL = /^(?:bash|zsh|sh|dash)$/;

type Fields = Record<string, unknown>;

/**
 * `identity` holds the values that an approval covers: a call that
 * differs in any of them needs its own.
 */
function ownToolRequest(
  tool: OwnTool,
  kind: string,
  identity: unknown[] = [],
  more: Partial<Subject> = {},
): PermissionRequest {
  const command = more.command?.slice(0, MAX_LINE_LENGTH + 1);
  return {
    key: hashOf(JSON.stringify([tool, kind, ...identity])),
    subject: { name: `mcp__${OWN_SERVER}__${tool}`, kind, own: true, ...more, command },
  };
}

function asString(value: unknown): string | undefined {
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
  const cdPrefix = typeof cwd === 'string' ? `cd '${cwd.replaceAll("'", `'\\''`)}' && ` : '';
  return ownToolRequest(
    'exec',
    'execute',
    [session, cdPrefix ? [cdPrefix, command] : command, Boolean(nested)],
    {
      command: typeof command === 'string' ? cdPrefix + command : undefined,
      unclear: !POSIX_SHELL.test(shell),
    },
  );
}

/** `cwd` is absolute. */
export function startRequest(
  { command, shell = 'bash', env, cwd, sandbox }: Fields,
  tool: OwnTool = 'start',
): PermissionRequest {
  const envEntries = Object.entries(isPlainObject(env) ? env : {}).sort();
  // A variable such as BASH_ENV can make a shell run anything, and `shell` can name any program.
  const unclear = envEntries.length > 0 || !POSIX_SHELL.test(String(shell));
  if (command === undefined && !unclear) return harmlessRequest(tool);
  return ownToolRequest('start', 'execute', [command, shell, envEntries, cwd, sandbox], {
    command: asString(command ?? shell),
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
  const typed = secret ? undefined : asString(text ?? paste);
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
    return ownToolRequest('monitor', 'execute', [session, command], { command: asString(command) });
  return kind === 'http_ready'
    ? ownToolRequest('monitor', 'fetch', [url], { url: asString(url) })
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
export function taskName(
  { store: { id }, relatives }: Pick<AgentContext, 'store' | 'relatives'>,
  value: unknown,
): unknown {
  const name = relatives.children().find(({ sessionId }) => sessionId === value)?.name ?? value;
  return typeof name === 'string' && name.endsWith(taskSuffix(id))
    ? name.slice(0, -taskSuffix(id).length)
    : name;
}

export function taskDirectory({ cwd }: Pick<AgentContext, 'cwd'>, value: unknown): string {
  return resolve(cwd, asString(value) ?? '.');
}

/** Returns `undefined` unless the tool is one of Holdfast's own. */
export function requestsOfTool(
  parent: AgentContext,
  { name }: Subject,
  input?: Fields,
): PermissionRequest[] | undefined {
  const tool = OWN_TOOLS.find((each) => name === `mcp__${OWN_SERVER}__${each}`);
  if (!tool) return undefined;
  // Without input there is nothing to judge yet. The gate judges the call when it arrives.
  if (!input) return [harmlessRequest(tool)];
  const resolved = {
    ...input,
    session: taskName(parent, input.session ?? DEFAULT_SESSION),
    cwd: taskDirectory(parent, input.cwd),
  };
  switch (tool) {
    case 'exec':
      return [execRequest({ ...resolved, cwd: input.cwd })];
    case 'start':
      return [startRequest(resolved)];
    case 'send': {
      const { text, keys, paste, enter, secret } = input;
      const value = {
        text: asString(text),
        keys: Array.isArray(keys) ? keys : undefined,
        paste: Boolean(paste),
      };
      const writes = sendToolWrites({
        ...value,
        enter: typeof enter === 'boolean' ? enter : undefined,
        secret: secret === true,
      });
      return (writes.length > 0 ? writes : [{}]).map((write) =>
        writeRequest({ ...write, session: resolved.session }),
      );
    }
    case 'monitor':
      return [monitorRequest(resolved)];
    case 'agent_start': {
      // The tool defaults to the only installed agent.
      const agentId =
        input.agent ??
        Object.entries(installedAgents(parent.settings)).find(([, installed]) => installed)?.[0];
      return [
        childAgentRequest({ ...resolved, text: input.prompt, agentId, modelId: input.model }),
      ];
    }
    case 'agent_prompt':
      return [promptRequest({ ...resolved, text: input.prompt })];
    default:
      return [harmlessRequest(tool)];
  }
}
