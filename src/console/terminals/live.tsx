// The live view of a terminal, with the bar that shows and changes who controls it.
import type { TerminalFacts } from 'holdfast/browser';
import { Eye, Hand, Keyboard, OctagonX, TextSelect, X } from 'lucide-react';
import {
  useEffect,
  useEffectEvent,
  useRef,
  useState,
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
} from 'react';
import { Button } from '../components/button.js';
import { Loading, Problem } from '../components/states.js';
import { messageOf } from '../state/errors.js';
import { isLive } from '../state/status.js';
import { useApp } from '../state/hooks.js';
import { AnswerForm } from './answer-form.js';
import { showTerminalText } from './clipboard-dialogs.js';
import type { Display } from './display.js';
import { KeyRow } from './key-row.js';
import { holdsLease, mayTakeOver } from './keyboard-control.js';
import { holderOf } from './lease-renewal.js';
import { Mirror } from './mirror.js';
import { isTouchScreen } from './touch.js';
import { useFullScreenCard } from './use-full-screen-card.js';
import { useControl } from './use-control.js';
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
  if (!isLive(facts)) return <span>It has ended. This is its last screen.</span>;
  const holder = lease && (holdsLease(client, facts) ? 'Another window of yours' : holderOf(lease));
  return (
    <>
      <Eye size={15} aria-hidden /> <strong>Watching.</strong>{' '}
      <span>{holder ?? 'Nobody'} holds the lease.</span>
    </>
  );
}

/** It stays while a password is half typed, or the rest of that would be typed into the terminal. */
function PasswordBar({ facts, onSent }: { facts: TerminalFacts; onSent(): void }): ReactNode {
  const [hasDraft, setHasDraft] = useState(false);
  if (!facts.activity.secret && !hasDraft) return null;
  return (
    <div className="screen-foot">
      <AnswerForm facts={facts} cursor={facts.cursor} onDraft={setHasDraft} onSent={onSent} />
    </div>
  );
}

/** `tools` are shown in the toolbar. */
export function Live({ facts, tools }: { facts: TerminalFacts; tools?: ReactNode }): ReactNode {
  const app = useApp();
  const [box, display] = useDisplay();
  const overlay = useMirror(display, facts);
  const [card, button] = [useRef<HTMLDivElement>(null), useRef<HTMLButtonElement>(null)];
  // After a lost lease the button is not focused, or the person's next space would press it.
  const control = useControl(facts, display, () => button.current?.focus());
  const { hasControl, keyboard, problem, setProblem } = control;
  useFullScreenCard(card, hasControl);

  const canAnswer = app.can.operate && isLive(facts) && facts.reachable;
  const canTakeOver = mayTakeOver(app, facts);
  const refocus = (): void => {
    if (hasControl) display?.terminal.focus();
  };
  /** Keeps the focus in the terminal, and so a phone's keyboard on the screen. */
  const keepFocus = (event: MouseEvent): void => {
    if (hasControl) event.preventDefault();
  };
  const explainWatching = (): void => {
    if (!hasControl && canTakeOver && !problem)
      setProblem('You are watching, so that was not sent. Press “Take over” to type.');
  };
  const onKey = ({ key, ctrlKey, metaKey, defaultPrevented }: KeyboardEvent): void => {
    if ((key.length === 1 || key === 'Enter') && !ctrlKey && !metaKey && !defaultPrevented)
      explainWatching();
  };
  return (
    <div ref={card} className={hasControl ? 'screen-card driving' : 'screen-card'}>
      <div className="screen-bar live-bar" onMouseDown={keepFocus}>
        {tools}
        <span className="holder" role="status">
          <LeaseStatus facts={facts} hasControl={hasControl} />
        </span>
        {display && isTouchScreen() && (
          <Button
            look="quiet"
            icon={TextSelect}
            label="Select text"
            onClick={() => showTerminalText(display)}
          />
        )}
        {hasControl && (
          <Button
            look="quiet"
            icon={OctagonX}
            busy={control.interrupting}
            data-repeats
            onClick={control.interrupt}
          >
            <span className="roomy">Interrupt</span>
          </Button>
        )}
        {(hasControl || canTakeOver) && (
          <Button
            ref={button}
            icon={Hand}
            look={hasControl ? undefined : 'primary'}
            busy={control.takingOver}
            title={hasControl ? 'Give back (Ctrl \\)' : undefined}
            onClick={hasControl ? control.giveBack : control.takeOver}
          >
            {hasControl ? 'Give back' : 'Take over'}
          </Button>
        )}
      </div>
      <div className="screen">
        <div ref={box} className="screen-box" onKeyDown={onKey} onPasteCapture={explainWatching} />
        {overlay && <div className="screen-cover">{overlay}</div>}
      </div>
      {problem && isLive(facts) && (
        <div className="screen-foot screen-problem" onMouseDown={keepFocus}>
          <Problem>{problem}</Problem>
          <Button
            look="quiet"
            icon={X}
            label="Dismiss this message"
            onClick={() => {
              setProblem(undefined);
              refocus();
            }}
          />
        </div>
      )}
      {canAnswer && <PasswordBar facts={facts} onSent={refocus} />}
      {keyboard && isTouchScreen() && <KeyRow keyboard={keyboard} />}
    </div>
  );
}
