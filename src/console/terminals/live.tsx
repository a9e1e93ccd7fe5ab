// The live view of a terminal, with the bar that shows and changes who controls it.
import type { TerminalFacts } from 'holdfast/browser';
import { Eye, Hand, Keyboard } from 'lucide-react';
import { useEffect, useEffectEvent, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Loading, Problem } from '../components/states.js';
import type { ActionWork } from '../state/actions.js';
import { messageOf } from '../state/errors.js';
import { isLive } from '../state/status.js';
import { useAction, useApp } from '../state/hooks.js';
import { AnswerForm } from './answer-form.js';
import { attachKeyboard, hasJustStarted, holdsLease, takeLease } from './keyboard-control.js';
import type { Display } from './display.js';
import { Mirror } from './mirror.js';
import { useDisplay } from './use-display.js';

function useMirror(display: Display | undefined, facts: TerminalFacts): ReactNode {
  const { client } = useApp();
  const [outcome, report] = useState<{ error?: unknown }>();
  const mirror = useRef<Mirror>(undefined);
  const begin = useEffectEvent(
    (target: Display) => (mirror.current = new Mirror(client, target, facts, report)),
  );
  useEffect(() => {
    const created = display && begin(display);
    return () => created?.stop();
  }, [display]);
  useEffect(() => mirror.current?.update(facts), [facts]);
  if (!outcome) return <Loading what="the screen" />;
  return outcome.error ? (
    <Problem retry={() => mirror.current?.attach()}>{messageOf(outcome.error)}</Problem>
  ) : null;
}

function LeaseStatus({
  facts,
  hasControl,
}: {
  facts: TerminalFacts;
  hasControl: boolean;
}): ReactNode {
  const { client } = useApp();
  const { lease } = facts;
  if (hasControl)
    return (
      <>
        <Keyboard size={15} aria-hidden /> <strong>You have control.</strong>
        <span className="wide-only">
          <kbd>Ctrl \</kbd> gives it back.
        </span>
      </>
    );
  if (!isLive(facts)) return 'It has ended. This is its last screen.';
  const holder =
    lease &&
    (holdsLease(client, facts)
      ? 'Another window of yours holds'
      : `The ${lease.caller.kind === 'human' ? 'person' : 'agent'} ${lease.caller.id} holds`);
  return (
    <>
      <Eye size={15} aria-hidden /> <strong>Watching.</strong>{' '}
      <span>{holder ?? 'Nobody holds'} the lease.</span>
    </>
  );
}

/** `tools` are shown in the toolbar. */
export function Live({ facts, tools }: { facts: TerminalFacts; tools?: ReactNode }): ReactNode {
  const { client, overview, can } = useApp();
  const { sessionId, pty, lease, lastSeq, activity } = facts;
  const [box, display] = useDisplay();
  const overlay = useMirror(display, facts);
  const button = useRef<HTMLButtonElement>(null);
  const [run, busy] = useAction();
  /** The session's `lastSeq` when the lease was taken. */
  const [takenAt, setTakenAt] = useState<number>();
  const canTakeOver = can.operate && isLive(facts) && facts.reachable;
  const hasControl =
    takenAt !== undefined && canTakeOver && (lastSeq <= takenAt || holdsLease(client, facts));
  if (takenAt !== undefined && !hasControl) setTakenAt(undefined);

  const [owned, setOwned] = useState(false);
  const takeOver = (asOwner = false): void =>
    run('Take over', async (mutate) => {
      const taken = await takeLease(client, mutate, facts);
      overview.note(taken);
      setOwned(asOwner);
      setTakenAt(taken.lastSeq);
    });
  const arrive = useEffectEvent(() => {
    if (hasJustStarted(sessionId)) takeOver(true);
  });
  useEffect(() => void arrive(), []);
  useEffect(() => {
    if (!hasControl || !display) return;
    const onEnd = (byChoice: boolean): void => {
      setTakenAt(undefined);
      // After a lost lease the button is not focused, or the person's next space would press it.
      if (byChoice) button.current?.focus();
    };
    return attachKeyboard({
      client,
      display,
      sessionId,
      pty,
      owned,
      onEnd,
      onFacts: (fresh) => overview.note(fresh),
    });
  }, [hasControl, display, client, overview, sessionId, pty, owned]);
  const [interrupt, interrupting] = useAction();
  /** Aborted when control ends, since a later interrupt could hit a different job. */
  const controlling = useRef<AbortSignal>(undefined);
  useEffect(() => {
    if (!hasControl) return;
    const controller = new AbortController();
    controlling.current = controller.signal;
    return () => controller.abort();
  }, [hasControl]);
  const signalJob: ActionWork = (mutate) =>
    mutate('terminal.signal', { sessionId, signal: 'interrupt' });

  const isHeldByPerson = lease?.caller.kind === 'human' && client.login?.caller.kind !== 'human';
  return (
    <div className={hasControl ? 'screen-card driving' : 'screen-card'}>
      <div className="screen-bar">
        <span className="holder" role="status">
          <LeaseStatus facts={facts} hasControl={hasControl} />
        </span>
        {hasControl && (
          <Button
            look="quiet"
            busy={interrupting}
            data-repeats
            onClick={() => interrupt('Interrupt', signalJob, controlling.current)}
          >
            Interrupt
          </Button>
        )}
        {tools}
        {canTakeOver && !isHeldByPerson && (
          <Button
            ref={button}
            icon={Hand}
            look={hasControl ? undefined : 'primary'}
            busy={busy}
            onClick={hasControl ? () => setTakenAt(undefined) : () => takeOver()}
          >
            {hasControl ? 'Give back' : 'Take over'}
          </Button>
        )}
      </div>
      <div className="screen">
        <div ref={box} className="screen-box" />
        {overlay && <div className="screen-cover">{overlay}</div>}
      </div>
      {canTakeOver && activity.secret && (
        <div className="screen-bar">
          <AnswerForm facts={facts} cursor={facts.cursor} />
        </div>
      )}
    </div>
  );
}
