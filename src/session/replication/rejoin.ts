// Reconciles a session after its node learns that the cluster had forgotten it. The cluster has
// already told clients that the session is lost, so the node ends it and adopts the cluster's events.
import { eraseConflictingEvents } from '../../bus/event-replica.js';
import type { ForgottenSessionState } from '../../bus/session-registry.js';
import type { SessionEvent, SessionFacts } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import { newId } from '../../system/new-id.js';
import type { SessionServices } from '../session-services.js';
import { sequenceEvents, type SessionStore } from '../session-store.js';

export type RejoinServices = Pick<
  SessionServices,
  'sessionRegistry' | 'jetStream' | 'nodeId' | 'disk'
>;

export interface ReplicatedSession {
  facts(): SessionFacts;
  markNodeGone(): void;
}

/** Reclaims the registry record, so that the cluster stops updating it. Returns the cluster's changes. */
async function reclaimRecord(
  store: SessionStore,
  { sessionRegistry, nodeId, jetStream }: RejoinServices,
  session: ReplicatedSession,
): Promise<ForgottenSessionState | undefined> {
  for (;;) {
    const { value, revision } = await sessionRegistry.get(store.owner, store.id);
    const gone = value?.gone && { ...value.gone, reclaimed: true };
    if (gone?.deleted) return gone;
    const record = { ...(gone && value ? value : session.facts()), nodeId, gone };
    if (!(await sessionRegistry.put(record, revision))) continue;
    if (gone) await eraseConflictingEvents(jetStream, record, gone.events);
    return gone;
  }
}

/** The chart adds its own `closed` event once the processes are gone, with the same seq as the cluster's. */
function eventsToAdopt(store: SessionStore, published: SessionEvent[]): SessionEvent[] {
  const open = published.filter(({ type }) => type !== 'closed');
  if (store.chart.lifecycle !== 'closed') return open;
  const closed = { type: 'closed', data: { reason: 'requested' } } as const;
  return open.length < published.length
    ? published
    : [...open, ...sequenceEvents([closed], store.id, open.at(-1)?.seq ?? 0)];
}

export async function rejoin(
  store: SessionStore,
  services: RejoinServices,
  session: ReplicatedSession,
  epoch: string,
): Promise<'deleted' | 'kept'> {
  const { events: published = [], deleted } = (await reclaimRecord(store, services, session)) ?? {};
  const teardown = { graceMs: 0, at: steadyNow(), operationId: newId('op') };
  if (deleted) {
    store.send({ type: 'session.delete', ...teardown });
    return 'deleted';
  }
  const lost = !store.finished || published.some(({ type }) => type === 'lost');
  if (lost) session.markNodeGone();
  if (lost || published.length > 0)
    store.send({ type: 'session.close', reason: 'requested', ...teardown });
  const { nodeId, disk } = services;
  const [first, last] = [published[0], published.at(-1)];
  if (first && last) {
    const copied = { epoch, seq: last.seq, nodeId };
    disk.writeUsingReserve(() =>
      store.journal.rewrite(first.seq, eventsToAdopt(store, published), { copied }),
    );
  } else store.commit({ set: { copied: { ...store.state.copied, nodeId, stage: undefined } } });
  return 'kept';
}
