// Shows a worktree's running commit, merge, update or push, and then its result and the next step.
import type { Shipment } from 'holdfast/browser';
import { CircleAlert, CircleCheck, LoaderCircle, X } from 'lucide-react';
import { useEffect, useEffectEvent, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Code } from '../components/code.js';
import { stripAnsi } from '../components/format.js';
import { useListedFacts } from '../sessions/use-facts.js';
import { useAction, useClock, useQuery } from '../state/hooks.js';
import { usePlace } from '../state/place.js';
import { sessionHref } from '../state/route.js';
import { Question } from '../terminals/question.js';
import { confirmCleanup } from './cleanup-dialog.js';
import { useCurrentReview } from './use-review.js';

/** The place that has the id of the shipment whose result has not been dismissed. */
export const SHOWN_SHIPMENT = 'changes.shipment';

const POLL_MS = { running: 500, idle: 5000 };

function describe({
  action,
  state,
  failure,
  upToDate,
  baseBranch,
  remote,
  commit = '',
}: Shipment): string {
  if (failure) return failure.message;
  const texts = {
    commit: ['Committing…', `Committed ${commit.slice(0, 8)}.`, 'There is nothing to commit.'],
    merge: [
      `Merging into ${baseBranch}…`,
      `Merged into ${baseBranch}.`,
      `${baseBranch} already has this work.`,
    ],
    update: [
      `Updating from ${baseBranch}…`,
      `Updated from ${baseBranch}.`,
      `It already has all of ${baseBranch}.`,
    ],
    push: ['Pushing…', `Pushed to ${remote}.`],
  }[action];
  return texts[state === 'running' ? 0 : upToDate ? 2 : 1] ?? '';
}

function NextStep({ shipment, dismiss }: { shipment: Shipment; dismiss(): void }): ReactNode {
  const review = useCurrentReview();
  const { facts, handle } = review;
  const { action, state, sessionId, failure } = shipment;
  const [run, busy] = useAction();
  if (state === 'running')
    return (
      sessionId && (
        <Button
          busy={busy}
          onClick={() => run('Stop', (mutate) => mutate('session.close', { sessionId }))}
        >
          Stop
        </Button>
      )
    );
  if (state === 'completed')
    return (
      action === 'merge' && (
        <Button onClick={() => confirmCleanup(review)}>Close and clean up</Button>
      )
    );
  const resolve = (): void =>
    run('Have the agent resolve it', async (mutate, signal) => {
      await mutate.using(async () => handle?.resolveConflict(shipment, { signal }), facts);
      dismiss();
    });
  return (
    failure?.cause === 'conflict' &&
    facts.lifecycle === 'running' && (
      <Button busy={busy} onClick={resolve}>
        Have the agent resolve it
      </Button>
    )
  );
}

export function ShipStatus(): ReactNode {
  const { facts, ids, handle, refresh } = useCurrentReview();
  const [shownId, show] = usePlace(facts.sessionId, SHOWN_SHIPMENT);
  const [isRunning, setRunning] = useState(false);
  const clock = useClock(isRunning ? POLL_MS.running : POLL_MS.idle);
  const { shipment } =
    useQuery('worktree.shipment', handle && { ...ids, timeoutMs: 0 }, `${shownId} ${clock}`).data ??
    {};
  const { shipmentId, state } = shipment ?? {};
  const terminal = useListedFacts(shipment?.sessionId);
  const onChange = useEffectEvent(() => {
    setRunning(state === 'running');
    if (state === 'running') show(shipmentId);
    else if (shipmentId === shownId) refresh();
  });
  useEffect(() => (shipmentId ? onChange() : undefined), [shipmentId, state]);
  if (!shipment || shipmentId !== shownId) return null;
  const { sessionId, output, warning } = shipment;
  const [Icon, tone] = (
    {
      running: [LoaderCircle, 'busy'],
      completed: [CircleCheck, 'good'],
      failed: [CircleAlert, 'bad'],
    } as const
  )[shipment.state];
  const dismiss = (): void => show(undefined);
  const showsOutput = state === 'failed' || (state === 'completed' && shipment.action === 'push');
  return (
    <div className={`ship-status ${tone}`}>
      <div className="line wraps">
        <Icon className={state === 'running' ? 'spin' : undefined} size={16} aria-hidden />
        <span className="spacer" role={state === 'failed' ? 'alert' : 'status'}>
          {describe(shipment)} {warning}
        </span>
        {sessionId && <a href={sessionHref(sessionId)}>Open its terminal</a>}
        <NextStep {...{ shipment, dismiss }} />
        {state !== 'running' && (
          <Button look="quiet" icon={X} label="Hide this result" onClick={dismiss} />
        )}
      </div>
      {state === 'running' && terminal?.kind === 'terminal' && terminal.question && (
        <Question facts={terminal} />
      )}
      {showsOutput && output?.trim() && <Code>{stripAnsi(output).trim()}</Code>}
    </div>
  );
}
