// A hook that takes, holds and gives back a person's control of a terminal.
import type { TerminalFacts } from 'holdfast/browser';
import { useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from 'react';
import { messageOf } from '../state/errors.js';
import { useAction, useApp } from '../state/hooks.js';
import { isLive } from '../state/status.js';
import type { Display } from './display.js';
import {
  controlRequest,
  holdsLease,
  startControl,
  takeLease,
  type Control,
} from './keyboard-control.js';
import type { Keyboard } from './keyboard.js';
import { LineEditor } from './line-editor.js';

export interface ControlState {
  hasControl: boolean;
  keyboard?: Keyboard;
  takeOver(): void;
  takingOver: boolean;
  giveBack(): void;
  interrupt(): void;
  interrupting: boolean;
  /** Why control ended, or input was not sent. */
  problem?: string;
  setProblem(problem: string | undefined): void;
}

/** `onGivenBack` runs when the person gives control back, but not when they lose it. */
export function useControl(
  facts: TerminalFacts,
  display: Display | undefined,
  onGivenBack: () => void,
): ControlState {
  const { client, overview } = useApp();
  const { sessionId, pty } = facts;
  const [grant, setGrant] = useState<{ taken: TerminalFacts; owned: boolean }>();
  const [control, setControl] = useState<Control>();
  const [loss, setLoss] = useState<string>();
  const [failure, setFailure] = useState<string>();
  /** It outlasts control, so that an unfinished line is still there after taking over again. */
  const [editor] = useState(() => (pty ? undefined : new LineEditor()));
  const [run, takingOver] = useAction((error) => setFailure(messageOf(error)));
  const [runInterrupt, interrupting] = useAction((error) => setFailure(messageOf(error)));
  /** Aborted when control ends, since a later interrupt could hit a different job. */
  const controlling = useRef<AbortSignal>(undefined);
  const isShown = useRef(true);
  useEffect(() => {
    isShown.current = true;
    return () => void (isShown.current = false);
  }, []);
  // Control lasts while the node is unreachable, and what is typed meanwhile waits for it.
  if (grant && !isLive(facts)) setGrant(undefined);

  const setProblem = (problem: string | undefined): void => {
    setLoss(undefined);
    setFailure(problem);
  };
  const takeOver = (owned: boolean): void =>
    run('Take over', async (mutate) => {
      const taken = await takeLease(client, mutate, facts);
      // The person has left meanwhile, and an unused lease would lock others out.
      if (!isShown.current) return mutate('terminal.lease', { sessionId, action: 'release' });
      overview.note(taken);
      setProblem(undefined);
      setGrant({ taken, owned });
    });
  const giveBack = (): void => {
    setGrant(undefined);
    onGivenBack();
  };
  const interrupt = (): void =>
    runInterrupt(
      'Interrupt',
      (mutate) => mutate('terminal.signal', { sessionId, signal: 'interrupt' }),
      controlling.current,
    );

  const onRequest = useEffectEvent(() => {
    const request = controlRequest.get();
    if (request?.sessionId !== sessionId) return;
    controlRequest.set(undefined);
    if (!grant) takeOver(request.owned);
  });
  useEffect(() => {
    onRequest();
    return controlRequest.subscribe(() => onRequest());
  }, []);
  const onGiveBack = useEffectEvent(giveBack);
  const onInterrupt = useEffectEvent(interrupt);
  // A layout effect, so that a phone's row of keys has taken its room before the terminal is fitted.
  useLayoutEffect(() => {
    if (!grant || !display) return;
    const controller = new AbortController();
    controlling.current = controller.signal;
    const options = {
      ...{ client, display, editor, ...grant, onProblem: setFailure },
      onGiveBack: () => onGiveBack(),
      onInterrupt: () => onInterrupt(),
      onFacts: (fresh: TerminalFacts) => overview.note(fresh),
      onLost(reason: string): void {
        setGrant(undefined);
        setLoss(reason);
      },
    };
    setControl(startControl(options, controller.signal));
    return () => {
      controller.abort();
      setControl(undefined);
    };
  }, [grant, display, client, overview, editor]);
  useEffect(() => {
    if (grant && facts.lastSeq >= grant.taken.lastSeq && !holdsLease(client, facts))
      control?.checkLease();
  }, [client, control, grant, facts]);

  return {
    ...{ hasControl: grant !== undefined, keyboard: control?.keyboard },
    ...{ takeOver: () => takeOver(false), takingOver, giveBack, interrupt, interrupting },
    problem: [loss, failure].filter(Boolean).join(' ') || undefined,
    setProblem,
  };
}
