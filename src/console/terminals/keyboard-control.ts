// Gives a person control of a terminal: holds its lease, sends their keystrokes, and fits the
// terminal to their window.
import type { Client, TerminalFacts } from 'holdfast/browser';
import type { Mutate } from '../state/actions.js';
import { hasCode } from '../state/errors.js';
import type { AppState } from '../state/login.js';
import { Observable } from '../state/observable.js';
import { isLive } from '../state/status.js';
import { fitTerminal } from './fit-terminal.js';
import { InputSender } from './input-sender.js';
import { Keyboard, type KeyboardOptions } from './keyboard.js';
import { isOwnLease, keepLease, LEASE_MS } from './lease-renewal.js';
import { returnFocus } from './return-focus.js';

/** The terminal to take control of once its screen is shown. `owned` is as in `Options`. */
export const controlRequest = new Observable<{ sessionId: string; owned: boolean } | undefined>(
  undefined,
);

/**
 * Takes control when the session's page opens, since whoever starts a shell wants to type in it.
 */
export function takeOverOnArrival(sessionId: string): void {
  controlRequest.set({ sessionId, owned: true });
}

export function requestControl(sessionId: string): void {
  controlRequest.set({ sessionId, owned: false });
}

/** An agent's login can't take the lease from a person. */
export function mayTakeOver({ client, can }: AppState, facts: TerminalFacts): boolean {
  const isHeldByPerson =
    facts.lease?.caller.kind === 'human' && client.login?.caller.kind !== 'human';
  return can.operate && isLive(facts) && facts.reachable && !isHeldByPerson;
}

export function holdsLease(client: Client, { lease }: TerminalFacts): boolean {
  return isOwnLease(client, lease);
}

export async function takeLease(
  client: Client,
  mutate: Mutate,
  facts: TerminalFacts,
): Promise<TerminalFacts> {
  const { sessionId, lease } = facts;
  if (lease && !holdsLease(client, facts))
    await mutate('terminal.lease', { sessionId, action: 'revoke' });
  return (await mutate('terminal.lease', { sessionId, action: 'acquire', ttlMs: LEASE_MS }))
    .session;
}

interface Options extends Omit<KeyboardOptions, 'sender'> {
  client: Client;
  /** The facts that taking the lease returned. */
  taken: TerminalFacts;
  /** The person just started the session, so a resize is permanent instead of a visitor's. */
  owned: boolean;
  onFacts(facts: TerminalFacts): void;
  onLost(reason: string): void;
}

export interface Control {
  keyboard: Keyboard;
  /** Call this when the facts show that the lease has changed hands or run out. */
  checkLease(): void;
}

/** The caller must already hold the lease. It is released when `signal` aborts. */
export function startControl(options: Options, signal: AbortSignal): Control {
  const { client, display, taken, owned, onFacts, onProblem } = options;
  const { sessionId, pty, lastSeq: takenAt } = taken;
  let isLost = false;
  const onLost = (reason: string): void => {
    isLost = true;
    options.onLost(reason);
  };
  const fit = pty ? fitTerminal({ client, display, sessionId, owned, onFacts }, signal) : undefined;
  const onRenewed = (facts: TerminalFacts): void => {
    onFacts(facts);
    fit?.renew();
  };
  const checkLease = keepLease({ client, sessionId, takenAt, onRenewed, onLost }, signal);
  const sender = new InputSender(client, sessionId, (message, error) => {
    onProblem(message);
    if (hasCode(error, 'lease_conflict')) checkLease();
  });
  // All tabs of one login share a lease, so the tab that took over last gets the keyboard.
  const tabs = new BroadcastChannel(`${sessionId} ${client.login?.caller.id}`);
  tabs.onmessage = () => onLost('You took control in another window.');
  tabs.postMessage('taken');
  const release = (): void => {
    fit?.leave();
    if (isLost) return;
    // After `LEASE_MS` the lease has expired, and a late release could only end a newer one.
    const inTime = { signal: AbortSignal.timeout(LEASE_MS) };
    client.call('terminal.lease', { sessionId, action: 'release' }, inTime).then(
      ({ session }) => onFacts(session),
      // The lease expires by itself, and may be another's by now.
      () => {},
    );
  };
  addEventListener('pagehide', release, { signal });
  signal.addEventListener('abort', () => {
    sender.end();
    tabs.close();
    release();
  });
  const keyboard = new Keyboard({ ...options, sender }, signal);
  returnFocus(display, signal);
  // The lease may have been slow to come, and the person may be typing in the other pane by now.
  if (document.activeElement?.closest('.pane')?.contains(display.box) !== false)
    display.terminal.focus();
  return { keyboard, checkLease };
}
