// Changes the sessions of a forgotten node, which can only be marked lost, seen, closed and deleted.
// No node runs their charts, so each change is a compare-and-set on the record in the session
// registry.
import type { ClaimStore } from '../../bus/claims.js';
import { lastEvent, storeEvent } from '../../bus/event-replica.js';
import type { JetStream } from '../../bus/jetstream.js';
import type {
  ForgottenSessionState,
  SessionRecord,
  SessionRegistry,
} from '../../bus/session-registry.js';
import { NODE_FORGOTTEN } from '../../protocol/agent.js';
import type { Unseen } from '../../protocol/inbox.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { EventDraft } from '../../protocol/session.js';
import { NOTHING, unseenAfter } from '../../session/inbox/unseen.js';
import { sequenceEvents } from '../../session/session-store.js';
import { newId } from '../../system/new-id.js';
import type { JetStreamStatus } from './jetstream-monitor.js';
import { applyEvents, lastTurn, upToDateRecord } from './replica-facts.js';

const EMPTY_STATE: ForgottenSessionState = { events: [], operations: [], keys: [] };

/** A deleted session's record is kept, so these fields are blanked: they hold the caller's text. */
const BLANKED_FIELDS = { title: '', labels: {}, cwd: '', command: undefined, failure: undefined };

function appendEvents(
  record: SessionRecord,
  drafts: EventDraft[],
): SessionRecord & { gone: ForgottenSessionState } {
  const events = sequenceEvents(drafts, record.sessionId, record.lastSeq);
  const gone = record.gone ?? EMPTY_STATE;
  const context = { isTask: record.parentId !== undefined, isClosing: false };
  // What the node recorded as unseen may have been seen since.
  const before = (record.gone && record.unseen) ?? NOTHING;
  return {
    ...applyEvents(record, events),
    unseen: [...events.reduce((each, event) => unseenAfter(each, event, context), before)],
    // A node of an earlier version did not list the method.
    nextActions: [...new Set([...record.nextActions, 'session.markSeen'])],
    gone: { ...gone, events: [...gone.events, ...events] },
  };
}

interface ForgottenSessionsDeps {
  jetStream: JetStream;
  jetStreamStatus: JetStreamStatus;
  sessionRegistry: SessionRegistry;
  claimStore: Pick<ClaimStore, 'releaseSession'>;
}

export class ForgottenSessions {
  constructor(private readonly deps: ForgottenSessionsDeps) {}

  /** Idempotent. Returns true if the session is now `lost`, and false if it had already ended. */
  async markLost({ owner, sessionId, nodeId }: SessionRecord): Promise<boolean> {
    const { sessionRegistry, jetStream } = this.deps;
    for (;;) {
      const { value: stored, revision } = await sessionRegistry.get(owner, sessionId);
      // The node may have returned under a new id, and taken the session back.
      if (stored?.nodeId !== nodeId) return false;
      let record = stored;
      if (!stored.gone) {
        record = await upToDateRecord(jetStream, stored);
        const turn = record.kind === 'agent' ? await lastTurn(jetStream, record) : undefined;
        const turnFailed: EventDraft[] =
          turn && !turn.ending
            ? [{ type: 'failed', turnId: turn.turnId, data: NODE_FORGOTTEN }]
            : [];
        const lost: EventDraft = { type: 'lost', data: { reason: 'node_gone' } };
        record = appendEvents(record, isFinished(record.lifecycle) ? [] : [...turnFailed, lost]);
        if (!(await sessionRegistry.put(record, revision))) continue;
      }
      await this.#publishMissingEvents(record);
      return record.gone?.events.some(({ type }) => type === 'lost') ?? false;
    }
  }

  /**
   * Closes or deletes a session. Returns `undefined` if its record has changed since `revision`.
   */
  async end(
    { record: before, revision }: { record: SessionRecord; revision: number },
    type: 'close' | 'delete',
    idempotencyKey: string | undefined,
  ): Promise<{ record: SessionRecord; operationId: string } | undefined> {
    const operationId = newId('op');
    const closed: EventDraft = { type: 'closed', data: { reason: 'requested' } };
    const { gone, ...facts } = appendEvents(before, before.lifecycle === 'closed' ? [] : [closed]);
    const record: SessionRecord = {
      ...facts,
      gone: {
        events: gone.events,
        operations: [...gone.operations, { operationId, type, status: 'completed' }],
        keys: idempotencyKey ? [...gone.keys, [idempotencyKey, operationId]] : gone.keys,
        deleted: type === 'delete' || undefined,
      },
    };
    if (type === 'delete') Object.assign(record, BLANKED_FIELDS);
    if (!(await this.deps.sessionRegistry.put(record, revision))) return undefined;
    await this.finishEnding(record);
    return { record, operationId };
  }

  /** Returns `undefined` if the session's record has changed since `revision`. */
  async setUnseen(
    { record: before, revision }: { record: SessionRecord; revision: number },
    unseen: readonly Unseen[],
  ): Promise<SessionRecord | undefined> {
    const record = { ...before, unseen: [...unseen] };
    return (await this.deps.sessionRegistry.put(record, revision)) ? record : undefined;
  }

  /**
   * The idempotent second half of `end`. A repeated call runs it again, in case the first one died.
   */
  async finishEnding(record: SessionRecord): Promise<void> {
    const { owner, sessionId, gone } = record;
    if (!gone?.deleted) return this.#publishMissingEvents(record);
    await this.deps.sessionRegistry.eraseHistory(owner, sessionId);
  }

  async eraseReplicas({ owner, sessionId, name, nodeId }: SessionRecord): Promise<void> {
    const { sessionRegistry, claimStore } = this.deps;
    const { value: record } = await sessionRegistry.get(owner, sessionId);
    if (record?.nodeId !== nodeId) return;
    await claimStore.releaseSession(owner, sessionId, { name });
    // A deleted session's record stays, so that its node erases the files if it ever returns.
    if (record.gone?.deleted) await sessionRegistry.eraseHistory(owner, sessionId);
    else await sessionRegistry.erase(owner, sessionId);
  }

  /** The node that stored the events in the record may have died before it published them. */
  async #publishMissingEvents(record: SessionRecord): Promise<void> {
    const { jetStream } = this.deps;
    const epoch = this.deps.jetStreamStatus.epoch?.sessions ?? '';
    for (const event of record.gone?.events ?? []) {
      const published = await lastEvent(jetStream, record, event.type);
      if (published?.seq !== event.seq) await storeEvent(jetStream, record.owner, event, epoch);
    }
  }
}
