// What a node does with a session once it finds that the cluster had forgotten it: it ends the
// session, and takes over the history that everybody else was told.
import type { Gone } from '../../bus/session-registry.js';
import { eraseContradictions } from '../../bus/event-copies.js';
import type { SessionEvent } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import { newId } from '../../system/new-id.js';
import { sequenceEvents, type Session } from '../session.js';

/** The record is taken back first, so that the cluster decides nothing more. */
async function verdictOn(session: Session): Promise<Gone | undefined> {
  const { sessionRegistry, nodeId, jetStream } = session.host;
  for (;;) {
    const { value, revision } = await sessionRegistry.get(session.owner, session.id);
    const gone = value?.gone && { ...value.gone, reclaimed: true };
    if (gone?.deleted) return gone;
    const record = { ...(gone && value ? value : session.facts()), nodeId, gone };
    if (!(await sessionRegistry.put(record, revision))) continue;
    if (gone) await eraseContradictions(jetStream, record, gone.events);
    return gone;
  }
}

/** The chart adds `closed` when the processes are gone, at the place where the cluster's is. */
function historyFrom(session: Session, told: SessionEvent[]): SessionEvent[] {
  const open = told.filter(({ type }) => type !== 'closed');
  if (session.chart.lifecycle !== 'closed') return open;
  const closed = { type: 'closed', data: { reason: 'requested' } } as const;
  return open.length < told.length
    ? told
    : [...open, ...sequenceEvents([closed], session.id, open.at(-1)?.seq ?? 0)];
}

export async function acceptVerdict(session: Session, epoch: string): Promise<'deleted' | 'kept'> {
  const { events: told = [], deleted } = (await verdictOn(session)) ?? {};
  const ending = { graceMs: 0, at: steadyNow(), operationId: newId('op') };
  if (deleted) {
    session.send({ type: 'session.delete', ...ending });
    return 'deleted';
  }
  const lost = !session.finished || told.some(({ type }) => type === 'lost');
  if (lost) session.markNodeGone();
  if (lost || told.length > 0)
    session.send({ type: 'session.close', reason: 'requested', ...ending });
  const { nodeId } = session.host;
  const [first, last] = [told[0], told.at(-1)];
  if (first && last) {
    const copied = { epoch, seq: last.seq, nodeId };
    session.host.disk.writeUsingReserve(() =>
      session.journal.rewrite(first.seq, historyFrom(session, told), { copied }),
    );
  } else
    session.commit({ set: { copied: { ...session.stored.copied, nodeId, stage: undefined } } });
  return 'kept';
}
