// Lists what a close, archive or delete will do, after asking the agents about their queues.
import type { SessionFacts } from 'holdfast/browser';
import { Info, TriangleAlert } from 'lucide-react';
import pLimit from 'p-limit';
import { useEffect, useMemo, useState, type ReactNode } from 'react';
import { Loading } from '../components/states.js';
import { useApp } from '../state/hooks.js';
import {
  consequencesOf,
  hasQueue,
  namesOf,
  queuedIn,
  tasksEndedWith,
  type OperationType,
  type QueueLengths,
} from './operation-plan.js';
import { CONCURRENT_SESSIONS } from './operations.js';

/** An agent whose node is restarting must not hold up the confirmation for longer. */
const QUEUE_WAIT_MS = 15_000;

const NO_QUEUES: QueueLengths = new Map();

const EFFECTS: Record<OperationType, string> = {
  close: 'Output and history stay readable. Any processes left in the background are ended.',
  archive: 'An archived session is closed, leaves the list, and is kept until you delete it.',
  unarchive: 'An unarchived session returns to the list, and its retention period starts again.',
  delete: "Output and history are erased. This can't be undone.",
};

/**
 * Asks the agents among `targets` and their tasks, and is undefined meanwhile. Queueing emits no
 * event, so the list's facts may be behind.
 */
export function useQueueLengths(targets: readonly SessionFacts[]): QueueLengths | undefined {
  const { client, overview } = useApp();
  const agents = useMemo(
    () =>
      [...targets, ...tasksEndedWith(targets, overview.listing.get().sessions)].filter(hasQueue),
    [targets, overview],
  );
  const [loaded, setLoaded] = useState<{ agents: SessionFacts[]; lengths: QueueLengths }>();
  useEffect(() => {
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, AbortSignal.timeout(QUEUE_WAIT_MS)]);
    const lengths = new Map<string, number>();
    const ask = ({ sessionId }: SessionFacts): Promise<unknown> =>
      client.call('session.get', { sessionId }, { signal }).then(
        ({ session }) => lengths.set(sessionId, queuedIn(session)),
        // The confirmation names the agents that did not reply.
        () => {},
      );
    void pLimit(CONCURRENT_SESSIONS)
      .map(agents, ask)
      .then(() => !controller.signal.aborted && setLoaded({ agents, lengths }));
    return () => controller.abort();
  }, [client, agents]);
  if (agents.length === 0) return NO_QUEUES;
  return loaded?.agents === agents ? loaded.lengths : undefined;
}

interface Props {
  type: OperationType;
  targets: readonly SessionFacts[];
  queues: QueueLengths | undefined;
  /** The session that the dialog is about, which needs no naming again. */
  subject?: SessionFacts;
}

export function Consequences({ type, targets, queues, subject }: Props): ReactNode {
  const { overview } = useApp();
  if (!queues) return <Loading what="the queued follow-ups" />;
  const consequences = consequencesOf(type, targets, overview.listing.get().sessions, queues);
  return (
    <>
      <p>{EFFECTS[type]}</p>
      {consequences.length > 0 && (
        <ul className="consequences">
          {consequences.map(({ text, sessions, harmful }) => (
            <li key={text} className={harmful ? 'waiting' : 'idle'}>
              {harmful ? <TriangleAlert size={15} aria-hidden /> : <Info size={15} aria-hidden />}
              <span>{text}.</span>
              {sessions.some((facts) => facts !== subject) && (
                <span className="hint">{namesOf(sessions)}</span>
              )}
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
