// What the server of an agent's own tools and the supervisor agree on. The server outlives an upgrade,
// so this only ever grows.
//
// Each call is one connection to the session's socket: a line of JSON, `{method, params}`, and then the
// reply in MessagePack. Hanging up aborts the call.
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

/** Reads a list such as `exec,read`. Returns the tools in their usual order. */
export function chooseTools(list: string): OwnTool[] {
  const names = list.split(',').map((name) => name.trim());
  const unknown = names.find((name) => !OWN_TOOLS.some((each) => each === name));
  if (unknown === undefined) return OWN_TOOLS.filter((each) => names.includes(each));
  throw new HoldfastError(
    'invalid_request',
    `There is no tool ${quote(unknown)}. The tools are ${OWN_TOOLS.join(', ')}.`,
  );
}

/** The names of an agent's tasks end so, which keeps them apart from its owner's and other agents'. */
export function taskSuffix(parentId: string): string {
  return `-${parentId.slice(6, 16)}`;
}

/** The shell of a tool that names no session. */
export const DEFAULT_SESSION = 'main';

/** A shell's directory and exported variables. */
export interface Inheritance {
  cwd: string;
  env?: Record<string, string>;
}

/**
 * What a new session may take from a shell. A sandbox must not learn the variables outside it. What is in
 * one must not choose what runs outside, or which directory a sandbox may write in.
 */
export function inheritedFrom(
  shell: { cwd: string; sandbox?: string },
  present: Inheritance,
  next: { cwd?: string; sandbox?: string },
): Partial<Inheritance> {
  if (!shell.sandbox) return { cwd: present.cwd, env: next.sandbox ? undefined : present.env };
  const isSameSandbox = next.sandbox === shell.sandbox && next.cwd === undefined;
  return isSameSandbox ? { cwd: shell.cwd, env: present.env } : {};
}

/** Less those that describe the old session. */
export function inheritableEnv(env: Inheritance['env'] = {}): Record<string, string> {
  const { PWD: _, SHELL: __, ...variables } = env;
  return variables;
}

interface Write {
  text?: string;
  paste?: string;
  keys?: string[];
  enter?: boolean;
  newlineIsEnter?: boolean;
  secret?: boolean;
  force?: boolean;
}

/** What the `send` tool types, as the params of its writes. */
export function sendToolWrites({
  text,
  keys,
  paste,
  secret,
  force,
  enter: given,
}: Omit<Write, 'paste' | 'newlineIsEnter'> & { paste?: boolean }): Write[] {
  const enter = given ?? (text !== undefined && !keys && !/^[^\r\n]*[\r\n]$/.test(text));
  const newlineIsEnter = (given === undefined && !enter && !keys && !paste && !secret) || undefined;
  const typed = { ...(paste ? { paste: text } : { text }), enter, newlineIsEnter, secret, force };
  const first = text !== undefined ? [typed] : enter ? [{ enter }] : [];
  return keys ? [...first, { keys }] : first;
}
