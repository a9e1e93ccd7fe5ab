// The few things that can still happen to a session of a forgotten node: it is lost, closed, deleted.
// No node has its chart, so each is a compare-and-set on its record in the directory.
import type { ForgottenSessionState, SessionRecord } from '../../bus/session-registry.js';
import { lastEvent, storeEvent } from '../../bus/event-replica.js';
import { NODE_FORGOTTEN } from '../../protocol/agent.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { EventDraft, SessionEvent } from '../../protocol/session.js';
import { sequenceEvents } from '../../session/session-store.js';
import { newId } from '../../system/new-id.js';
import type { NodeParts } from '../node-parts.js';
import { applyEvents, lastTurn, upToDateRecord } from './replica-facts.js';

const NOTHING_YET: ForgottenSessionState = { events: [], operations: [], keys: [] };

function withEvents(record: SessionRecord, drafts: EventDraft[]): SessionRecord {
  const events = sequenceEvents(drafts, record.sessionId, record.lastSeq);
  const gone = record.gone ?? NOTHING_YET;
  return { ...applyEvents(record, events), gone: { ...gone, events: [...gone.events, ...events] } };
}

/** Whoever stored them in the record may have died before it had published them. */
async function publishMissing(parts: NodeParts, record: SessionRecord): Promise<void> {
  const { jetStream, epoch } = parts;
  const isThere = async ({ type, seq }: SessionEvent): Promise<boolean> =>
    (await lastEvent(jetStream, record, type))?.seq === seq;
  for (const event of record.gone?.events ?? []) {
    if (!(await isThere(event)))
      await storeEvent(jetStream, record.owner, event, epoch?.sessions ?? '');
  }
}

/** Gives true if the session is `lost` for that, and not found to have ended before. */
export async function declareLost(
  parts: NodeParts,
  { owner, sessionId }: SessionRecord,
  nodeId: string,
): Promise<boolean> {
  const { sessionRegistry, jetStream } = parts;
  for (;;) {
    const { value, revision } = await sessionRegistry.get(owner, sessionId);
    // Its node may have returned, and be seeing to it.
    if (value?.nodeId !== nodeId) return false;
    let record = value;
    if (!value.gone) {
      record = await upToDateRecord(jetStream, value);
      const turn = record.kind === 'agent' ? await lastTurn(jetStream, record) : undefined;
      const ofTurn: EventDraft[] =
        turn && !turn.ending ? [{ type: 'failed', turnId: turn.turnId, data: NODE_FORGOTTEN }] : [];
      const lost: EventDraft = { type: 'lost', data: { reason: 'node_gone' } };
      record = withEvents(record, isFinished(record.lifecycle) ? [] : [...ofTurn, lost]);
      if (!(await sessionRegistry.put(record, revision))) continue;
    }
    await publishMissing(parts, record);
    return record.gone?.events.some(({ type }) => type === 'lost') ?? false;
  }
}

/** Gives nothing if the record has changed since `revision`. */
export async function endGone(
  parts: NodeParts,
  { record: before, revision }: { record: SessionRecord; revision: number },
  type: 'close' | 'delete',
  idempotencyKey: string | undefined,
): Promise<{ record: SessionRecord; operationId: string } | undefined> {
  const operationId = newId('op');
  const closed: EventDraft = { type: 'closed', data: { reason: 'requested' } };
  const { gone = NOTHING_YET, ...facts } = withEvents(
    before,
    before.lifecycle === 'closed' ? [] : [closed],
  );
  const record: SessionRecord = {
    ...facts,
    gone: {
      events: gone.events,
      operations: [...gone.operations, { operationId, type, status: 'completed' }],
      keys: idempotencyKey ? [...gone.keys, [idempotencyKey, operationId]] : gone.keys,
      deleted: type === 'delete' || undefined,
    },
  };
  if (record.gone?.deleted) {
    // The record stays, so that the node erases its own files if it returns. It keeps none of the caller's text.
    Object.assign(record, {
      title: '',
      labels: {},
      cwd: '',
      command: undefined,
      failure: undefined,
    });
  }
  if (!(await parts.sessionRegistry.put(record, revision))) return undefined;
  await finishEnding(parts, record);
  return { record, operationId };
}

export async function finishEnding(parts: NodeParts, record: SessionRecord): Promise<void> {
  const { owner, sessionId, gone } = record;
  if (!gone?.deleted) return publishMissing(parts, record);
  await parts.sessionRegistry.eraseHistory(owner, sessionId);
}

export async function eraseCopies(
  { sessionRegistry, claims }: NodeParts,
  { owner, sessionId, name, nodeId }: SessionRecord,
): Promise<void> {
  const { value: record } = await sessionRegistry.get(owner, sessionId);
  if (record?.nodeId !== nodeId) return;
  await claims.release(owner, sessionId, { name });
  // The record of a delete stays, or the session would come back with its node.
  if (record.gone?.deleted) await sessionRegistry.eraseHistory(owner, sessionId);
  else await sessionRegistry.erase(owner, sessionId);
}

export function beingForgotten(node: string): HoldfastError {
  return new HoldfastError('unavailable', `The node ${node} is being forgotten. Try again.`, {
    node,
  });
}
