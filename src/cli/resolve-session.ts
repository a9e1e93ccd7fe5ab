// Finds the session that an argument means: a name, an id, or the start of an id.
import type { Client } from '../client/client.js';
import { ofKind, type SessionHandle, type TerminalHandle } from '../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { NAME_PATTERN } from '../protocol/names.js';
import type { SessionFacts } from '../protocol/session.js';

/** As much of an id as the CLI shows. */
export function shortId(sessionId: string): string {
  return sessionId.slice(0, sessionId.indexOf('_') + 9);
}

export function terminalOf(session: SessionHandle): TerminalHandle {
  const { kind, name = shortId(session.id) } = session.facts;
  if (kind === 'terminal') return ofKind(session, kind);
  throw new HoldfastError('unsupported', `${name} is an agent. See "holdfast agent --help".`);
}

export async function resolveSession(
  client: Client,
  target: string,
  signal?: AbortSignal,
): Promise<SessionHandle> {
  try {
    if (NAME_PATTERN.test(target)) return await client.session(target, { signal });
  } catch (error) {
    if (codeOf(error) !== 'session_not_found') throw error;
  }
  const matches: string[] = [];
  // Fewer digits could be a word, and a mistyped name must not close some other session.
  if (/^(?:[a-z]+_[0-9a-f]{1,31}|[0-9a-f]{4,32})$/.test(target)) {
    for await (const { sessionId } of client.list(
      { archiveState: 'all', limit: 1000 },
      { signal },
    )) {
      if (sessionId.startsWith(target) || sessionId.includes(`_${target}`)) matches.push(sessionId);
    }
  }
  const [only, another] = matches;
  if (only && !another) return client.session(only, { signal });
  if (!only) {
    throw new HoldfastError(
      'session_not_found',
      `There is no session ${quote(target)}. See "holdfast ls".`,
    );
  }
  const some = matches.slice(0, 5).join(', ');
  throw new HoldfastError(
    'invalid_request',
    `${quote(target)} starts ${matches.length} ids: ${some}.`,
  );
}

export function nameOf({ name, sessionId }: SessionFacts): string {
  return name ?? shortId(sessionId);
}
