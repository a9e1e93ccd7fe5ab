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
  workspaceId?: string;
  /** Set only while the session is unfinished. */
  cwd?: string;
  /** When the retention period began. Absent if the session does not expire. */
  keptSince?: number;
  /** How much stored output could be evicted. */
  outputBytes: number;
}
