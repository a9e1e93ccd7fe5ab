// What the main thread knows about one session. It is also stored in summary.json, so keep the
// field names.
import type { SessionFacts } from '../../protocol/session.js';
import type { CreationKey } from '../../store/description.js';

export interface IndexEntry extends Pick<
  SessionFacts,
  | 'sessionId'
  | 'owner'
  | 'kind'
  | 'name'
  | 'title'
  | 'labels'
  | 'parentId'
  | 'lifecycle'
  | 'archived'
  | 'createdAt'
> {
  /** The idempotency key of the call that created the session. */
  key?: CreationKey;
  /** `createdAt` by the steady clock. Summaries written by older versions lack it. */
  startedAt?: number;
  /** When the session took its name, if that was not at its creation. */
  renamedAt?: number;
  workspaceId?: string;
  /** Set only while the session is unfinished. */
  cwd?: string;
  /** When the retention period began. Absent if the session does not expire. */
  keptSince?: number;
  /** How much stored output could be evicted. */
  outputBytes: number;
}

/** Of the sessions that share a name, the name refers to the one that took it last. */
export function namedAt({ renamedAt, createdAt }: IndexEntry): number {
  return renamedAt ?? createdAt;
}
