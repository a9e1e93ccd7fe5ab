// The session directory: each session's last known facts, and which node has it.
import type { Operation, SessionEvent, SessionFacts } from '../protocol/session.js';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';
import type { JetStream, ScanPosition } from './jetstream.js';
import { eraseOutputReplica } from './output-replica.js';
import { SESSION_REGISTRY } from './streams.js';

/** What the cluster has decided about a session of a node that it forgot. */
export interface ForgottenSessionState {
  /** The events that the cluster added. If the node returns, they replace its own from there on. */
  events: SessionEvent[];
  operations: Operation[];
  /** The idempotency keys of those, each with its operation's id. */
  keys: [key: string, operationId: string][];
  deleted?: boolean;
  /** Its node has returned, and answers for it again. */
  reclaimed?: boolean;
}

export type SessionRecord = SessionFacts & { nodeId: string; gone?: ForgottenSessionState };

export class SessionRegistry {
  constructor(private readonly jetStream: JetStream) {}

  get(owner: string, sessionId: string): Promise<{ value?: SessionRecord; revision: number }> {
    return this.jetStream.get(SESSION_REGISTRY, `${owner}.${sessionId}`);
  }

  /** Gives the new revision, or 0 if the record is no longer at `revision`. */
  put(record: SessionRecord, revision: number): Promise<number> {
    return this.jetStream.put(
      SESSION_REGISTRY,
      `${record.owner}.${record.sessionId}`,
      record,
      revision,
    );
  }

  /** A node's own word on a session. `revision` is a guess. It never undoes the node's forgetting. */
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
    onWipe: () => void = () => {},
  ): Promise<ScanPosition> {
    const visitValue = (_: string, record: SessionRecord): void => visit(record);
    return this.jetStream.scan(SESSION_REGISTRY, from, visitValue, onWipe);
  }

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
