// The live terminal, with who may type in it.
import type { TerminalFacts } from 'holdfast/browser';
import { Eye, Hand, History, Keyboard } from 'lucide-react';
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
    (on: Display) => (mirror.current = new Mirror(client, on, facts, report)),
  );
  useEffect(() => {
    const made = display && begin(display);
    return () => made?.stop();
  }, [display]);
  useEffect(() => mirror.current?.review(facts), [facts]);
  if (!outcome) return <Loading what="the screen" />;
  return outcome.error ? (
    <Problem retry={() => mirror.current?.attach()}>{messageOf(outcome.error)}</Problem>
  ) : null;
}

function Holder({ facts, driving }: { facts: TerminalFacts; driving: boolean }): ReactNode {
  const { client } = useApp();
  const { lease } = facts;
  if (driving)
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

export function Live({ facts, onReplay }: { facts: TerminalFacts; onReplay(): void }): ReactNode {
  const { client, overview, may } = useApp();
  const { sessionId, pty, lease, lastSeq, activity } = facts;
  const [box, display] = useDisplay();
  const cover = useMirror(display, facts);
  const button = useRef<HTMLButtonElement>(null);
  const [run, busy] = useAction();
  /** The session's `lastSeq` when the lease was taken. */
  const [takenAt, setTakenAt] = useState<number>();
  const offered = may.operate && isLive(facts) && facts.reachable;
  const driving =
    takenAt !== undefined && offered && (lastSeq <= takenAt || holdsLease(client, facts));
  if (takenAt !== undefined && !driving) setTakenAt(undefined);

  const [owned, setOwned] = useState(false);
  const takeOver = (asOwner = false): void =>
    run('Take over', async (change) => {
      const taken = await takeLease(client, change, facts);
      overview.note(taken);
      setOwned(asOwner);
      setTakenAt(taken.lastSeq);
    });
  const arrive = useEffectEvent(() => hasJustStarted(sessionId) && takeOver(true));
  useEffect(() => void arrive(), []);
  useEffect(() => {
    if (!driving || !display) return;
    const onEnd = (byChoice: boolean): void => {
      setTakenAt(undefined);
      // Somebody who is still typing must not press the button with their next space.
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
  }, [driving, display, client, overview, sessionId, pty, owned]);
  const [interrupt, interrupting] = useAction();
  /** Aborted when control ends, after which the job that was meant may be another. */
  const controlling = useRef<AbortSignal>(undefined);
  useEffect(() => {
    if (!driving) return;
    const ending = new AbortController();
    controlling.current = ending.signal;
    return () => ending.abort();
  }, [driving]);
  const signalJob: ActionWork = (change) =>
    change('terminal.signal', { sessionId, signal: 'interrupt' });

  const outranked = lease?.caller.kind === 'human' && client.login?.caller.kind !== 'human';
  return (
    <div className={driving ? 'screen-card driving' : 'screen-card'}>
      <div className="screen-bar">
        <span className="holder" role="status">
          <Holder facts={facts} driving={driving} />
        </span>
        {driving ? (
          <Button
            look="quiet"
            busy={interrupting}
            data-repeats
            onClick={() => interrupt('Interrupt', signalJob, controlling.current)}
          >
            Interrupt
          </Button>
        ) : (
          facts.reachable && (
            <Button look="quiet" icon={History} onClick={onReplay}>
              <span className="terse">Replay</span>
            </Button>
          )
        )}
        {offered && !outranked && (
          <Button
            ref={button}
            icon={Hand}
            look={driving ? undefined : 'primary'}
            busy={busy}
            onClick={driving ? () => setTakenAt(undefined) : () => takeOver()}
          >
            {driving ? 'Give back' : 'Take over'}
          </Button>
        )}
      </div>
      <div className="screen">
        <div ref={box} className="screen-box" />
        {cover && <div className="screen-cover">{cover}</div>}
      </div>
      {offered && activity.secret && (
        <div className="screen-bar">
          <AnswerForm facts={facts} cursor={facts.cursor} />
        </div>
      )}
    </div>
  );
}
