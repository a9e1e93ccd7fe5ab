// Builds one node's page of `session.list` from an index.
import type { Parsed } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import { newestFirst, type ListPosition } from './entry-list.js';
import type { SessionIndex } from './session-index.js';

/** Nodes send this to each other, so keep the field names. */
export interface SessionPage {
  /** Newest first. */
  sessions: SessionFacts[];
  /** Set if more sessions match: the page is complete down to this position. */
  through?: ListPosition;
}

/** `fetchFacts` may leave out a session that has been erased in the meantime. */
export async function buildSessionPage(
  index: Pick<SessionIndex, 'list'>,
  owner: string,
  filter: Parsed<'session.list'>,
  fetchFacts: (sessionIds: string[]) => Promise<(SessionFacts | undefined)[]>,
): Promise<SessionPage> {
  const matches = index.list(owner, filter, filter.limit + 1);
  const entries = matches.slice(0, filter.limit);
  const last = matches.length > entries.length ? entries.at(-1) : undefined;
  const sessions = await fetchFacts(entries.map(({ sessionId }) => sessionId));
  return {
    sessions: sessions.filter((facts) => facts !== undefined).sort(newestFirst),
    through: last && { createdAt: last.createdAt, sessionId: last.sessionId },
  };
}
