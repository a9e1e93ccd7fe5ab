// The contract between the supervisor and the MCP server that gives an agent Holdfast's own tools.
// A running server survives an upgrade, so changes here must be additive.
//
// Each call is one connection to the session's socket: a line of JSON, `{method, params}`, followed
// by the reply in MessagePack. Closing the connection aborts the call.
import { HoldfastError, quote } from './errors.js';

export const OWN_TOOLS = [
  'exec',
  'start',
  'read',
  'screen',
  'send',
  'wait',
  'search',
  'monitor',
  'signal',
  'list',
  'close',
  'agent_start',
  'agent_prompt',
  'agent_wait',
  'agent_cancel',
] as const;
export type OwnTool = (typeof OWN_TOOLS)[number];

/** Parses a list such as `exec,read`. Returns the tools in the order of `OWN_TOOLS`. */
export function chooseTools(list: string): OwnTool[] {
  const names = list.split(',').map((name) => name.trim());
  const unknown = names.find((name) => !OWN_TOOLS.some((each) => each === name));
  if (unknown === undefined) return OWN_TOOLS.filter((each) => names.includes(each));
  throw new HoldfastError(
    'invalid_request',
    `There is no tool ${quote(unknown)}. The tools are ${OWN_TOOLS.join(', ')}.`,
  );
}

/**
 * The suffix of an agent's task names, which keeps them distinct from the owner's and other agents'
 * sessions.
 */
export function taskSuffix(parentId: string): string {
  return `-${parentId.slice(6, 16)}`;
}

/** The shell that a tool call uses if it names no session. */
export const DEFAULT_SESSION = 'main';

/** A shell's working directory and exported environment variables. */
export interface Inheritance {
  cwd: string;
  env?: Record<string, string>;
}

/**
 * What a new session may inherit from a shell. A sandbox must not see the environment outside it. A
 * sandboxed shell must not influence what runs outside, or which directory a sandbox can write to.
 */
export function inheritedFrom(
  shell: { cwd: string; sandbox?: string },
  current: Inheritance,
  next: { cwd?: string; sandbox?: string },
): Partial<Inheritance> {
  if (!shell.sandbox) return { cwd: current.cwd, env: next.sandbox ? undefined : current.env };
  const isSameSandbox = next.sandbox === shell.sandbox && next.cwd === undefined;
  return isSameSandbox ? { cwd: shell.cwd, env: current.env } : {};
}

/** Drops the variables that describe the old session. */
export function inheritableEnv(env: Inheritance['env'] = {}): Record<string, string> {
  const { PWD: _, SHELL: __, ...inherited } = env;
  return inherited;
}

interface Write {
  text?: string;
  paste?: string;
  keys?: string[];
  enter?: boolean;
  newlineIsEnter?: boolean;
  answer?: boolean;
  secret?: boolean;
  force?: boolean;
}

/** Converts the `send` tool's input to the params of its `terminal.write` calls. */
export function sendToolWrites({
  text,
  keys,
  paste,
  answer,
  secret,
  force,
  enter: explicitEnter,
}: Omit<Write, 'paste' | 'newlineIsEnter'> & { paste?: boolean }): Write[] {
  const enter = explicitEnter ?? (text !== undefined && !keys && !/^[^\r\n]*[\r\n]$/.test(text));
  const newlineIsEnter =
    (explicitEnter === undefined && !enter && !keys && !paste && !secret) || undefined;
  const input = paste ? { paste: text } : { text };
  const typed = { ...input, enter, newlineIsEnter, answer, secret, force };
  const first = text !== undefined ? [typed] : enter ? [{ enter }] : [];
  return keys ? [...first, { keys }] : first;
}
