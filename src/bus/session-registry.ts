// The session registry in JetStream: each session's last known facts, and the node that has it.
// Nodes of different versions share these records, so keep the field names.
import type { Operation, SessionEvent, SessionFacts } from '../protocol/session.js';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';
import type { JetStream, ScanPosition } from './jetstream.js';
import { eraseOutputReplica } from './output-replica.js';
import { SESSION_REGISTRY } from './streams.js';

/** The changes that the cluster made to a session after it forgot the session's node. */
export interface ForgottenSessionState {
  /**
   * The events that the cluster added. If the node returns, they replace its own events from the
   * same `seq` on.
   */
  events: SessionEvent[];
  operations: Operation[];
  /** The idempotency key of each of those operations. */
  keys: [key: string, operationId: string][];
  deleted?: boolean;
  /** The node has returned, and serves the session again. */
  reclaimed?: boolean;
}

/** `gone` is set once the session's node has been forgotten. */
export type SessionRecord = SessionFacts & { nodeId: string; gone?: ForgottenSessionState };

export class SessionRegistry {
  constructor(private readonly jetStream: JetStream) {}

  get(owner: string, sessionId: string): Promise<{ value?: SessionRecord; revision: number }> {
    return this.jetStream.get(SESSION_REGISTRY, `${owner}.${sessionId}`);
  }

  /** Returns the new revision, or 0 if the record is no longer at `revision`. */
  put(record: SessionRecord, revision: number): Promise<number> {
    return this.jetStream.put(
      SESSION_REGISTRY,
      `${record.owner}.${record.sessionId}`,
      record,
      revision,
    );
  }

  /**
   * Stores the record of a local session, retrying if `revision` is stale. Throws if the node was
   * forgotten.
   */
  async record(record: SessionRecord, revision: number): Promise<number> {
    for (;;) {
      const stored = await this.put(record, revision);
      if (stored) return stored;
      const found = await this.get(record.owner, record.sessionId);
      const { gone, nodeId } = found.value ?? {};
      if (gone && !gone.reclaimed && nodeId === record.nodeId)
        throw new Error('this node has been forgotten');
      revision = found.revision;
    }
  }

  scan(
    from: ScanPosition | undefined,
    visit: (record: SessionRecord) => void,
  ): Promise<ScanPosition> {
    const visitValue = (_: string, record: SessionRecord): void => visit(record);
    return this.jetStream.scan(SESSION_REGISTRY, from, visitValue);
  }

  /** Erases the session's replicated events and output, and keeps its record. */
  async eraseHistory(owner: string, sessionId: string): Promise<void> {
    await Promise.all([
      this.jetStream.purge(EVENT_STREAM, subjects.event(owner, sessionId, '>')),
      eraseOutputReplica(this.jetStream, { owner, sessionId }),
    ]);
  }

  async erase(owner: string, sessionId: string): Promise<void> {
    await this.eraseHistory(owner, sessionId);
    await this.jetStream.remove(SESSION_REGISTRY, `${owner}.${sessionId}`);
  }
}
