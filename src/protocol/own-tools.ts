// What the server of an agent's own tools and the supervisor agree on. The server outlives an upgrade,
// so this only ever grows.
//
// Each call is one connection to the session's socket: a line of JSON, `{method, params}`, and then the
// reply in MessagePack. Hanging up aborts the call.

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

/** The names of an agent's tasks end so, which keeps them apart from its owner's and other agents'. */
export function taskSuffix(parentId: string): string {
  return `-${parentId.slice(6, 16)}`;
}

/** The shell of a tool that names no session. */
export const DEFAULT_SESSION = 'main';

interface Write {
  text?: string;
  paste?: string;
  keys?: string[];
  enter?: boolean;
  secret?: boolean;
  force?: boolean;
}

/** What the `send` tool types, as the params of its writes. */
export function writesOf({
  text,
  keys,
  paste,
  secret,
  force,
  enter: given,
}: Omit<Write, 'paste'> & { paste?: boolean }): Write[] {
  const enter = given ?? (text !== undefined && !keys && !/^[^\r\n]*[\r\n]$/.test(text));
  const typed = { ...(paste ? { paste: text } : { text }), enter, secret, force };
  const first = text !== undefined ? [typed] : enter ? [{ enter }] : [];
  return keys ? [...first, { keys }] : first;
}
