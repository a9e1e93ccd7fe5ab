// A person at a terminal's keys: holds its lease, sends what they type, and fits it to their window.
import type { Client, TerminalFacts } from 'holdfast/browser';
import type { Mutate } from '../state/actions.js';
import { showError, hasCode } from '../state/errors.js';
import { every, throttled } from '../state/timers.js';
import type { Display } from './display.js';
import { InputSender } from './input-sender.js';

/** So a page that has gone lets go within half a minute. */
const LEASE_MS = 30_000;
const RENEW_MS = 10_000;
const RESIZE_REST_MS = 200;

/** A terminal sends these by itself, and at once when a program asks for them. */
const FOCUS_REPORTS = ['\x1b[I', '\x1b[O'];

let arrivingAt: string | undefined;

/** Whoever starts a shell means to type in it. */
export function takeOverOnArrival(sessionId: string): void {
  arrivingAt = sessionId;
}

export function hasJustStarted(sessionId: string): boolean {
  const was = arrivingAt === sessionId;
  arrivingAt = undefined;
  return was;
}

export function holdsLease({ login }: Client, { lease }: TerminalFacts): boolean {
  return (
    lease !== null &&
    lease.caller.id === login?.caller.id &&
    lease.caller.kind === login.caller.kind
  );
}

export async function takeLease(
  client: Client,
  change: Mutate,
  facts: TerminalFacts,
): Promise<TerminalFacts> {
  const { sessionId, lease } = facts;
  if (lease && !holdsLease(client, facts))
    await change('terminal.lease', { sessionId, action: 'revoke' });
  return (await change('terminal.lease', { sessionId, action: 'acquire', ttlMs: LEASE_MS }))
    .session;
}

interface Parties {
  client: Client;
  display: Display;
  sessionId: string;
  /** Else it has pipes, where no terminal turns Enter into a new line. */
  pty: boolean;
  /** The person has just started it, so their window's size is its own, and is not put back. */
  owned: boolean;
  onFacts(facts: TerminalFacts): void;
  /** The person has left, or the lease has gone to another. */
  onEnd(byChoice: boolean): void;
}

/** The lease has been taken. Gives the function that gives it back. */
export function attachKeyboard({
  client,
  display,
  sessionId,
  pty,
  owned,
  onFacts,
  onEnd,
}: Parties): () => void {
  const { terminal } = display;
  const ending = new AbortController();
  const { signal } = ending;
  const fail = (error: unknown): void => {
    if (!hasCode(error, 'invalid_lifecycle')) showError(error);
    if (hasCode(error, 'lease_conflict')) onEnd(false);
  };
  const typing = new InputSender(client, sessionId, fail);
  const { send } = typing;
  const lease = (action: 'acquire' | 'release'): Promise<void> =>
    client
      .call(
        'terminal.lease',
        { sessionId, action, ttlMs: LEASE_MS },
        // By then the lease has ended by itself, and a release could only end a later one.
        { signal: action === 'acquire' ? signal : AbortSignal.timeout(LEASE_MS) },
      )
      .then(({ session }) => onFacts(session));

  const listeners = [
    terminal.onData((text) => {
      if (FOCUS_REPORTS.includes(text)) return;
      if (pty) send({ text });
      else send(text === '\x04' ? { eof: true } : { text: text.replaceAll('\r', '\n') });
    }),
    terminal.onBinary((bytes) =>
      send({ data: Uint8Array.from(bytes, (each) => each.charCodeAt(0)) }),
    ),
  ];
  // As a `paste`, it can't end its own bracket.
  const onPaste = (event: ClipboardEvent): void => {
    const paste = event.clipboardData?.getData('text/plain');
    event.stopPropagation();
    event.preventDefault();
    if (paste) send({ paste });
  };
  terminal.element?.addEventListener('paste', onPaste, { capture: true, signal });
  display.takesKey = ({ type, key, ctrlKey, shiftKey }) => {
    if (ctrlKey && key === '\\' && type === 'keydown') onEnd(true);
    const forBrowser =
      key === '\\' || (shiftKey && /^[cv]$/i.test(key)) || (key === 'c' && terminal.hasSelection());
    if (ctrlKey && key === 'c' && type === 'keyup') terminal.clearSelection();
    return !(ctrlKey && forBrowser);
  };
  // A page that is not served securely has no `randomUUID`.
  const visitorId = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const visit = async (action: 'join' | 'renew' | 'leave'): Promise<void> => {
    if (!pty || owned) return;
    const params = { sessionId, action, visitorId, ttlMs: LEASE_MS };
    const { session } = await (action === 'leave'
      ? client.call('terminal.visit', params)
      : client.call('terminal.visit', { ...params, ...display.room }, { signal }));
    onFacts(session);
  };
  const fit = async (): Promise<void> => {
    const { room } = display;
    if (!owned) await visit('join');
    else if (pty && (room.rows !== terminal.rows || room.cols !== terminal.cols))
      onFacts((await client.call('terminal.resize', { sessionId, ...room }, { signal })).session);
  };
  const renew = async (): Promise<void> => {
    await lease('acquire');
    // As for `fit`.
    await visit('renew').catch(() => {});
  };
  // An operator may have bounded the size. The terminal then stays as it is.
  display.onRoom = throttled(() => fit().catch(() => {}), RESIZE_REST_MS, signal);
  display.onRoom();
  every(
    RENEW_MS,
    throttled(() => renew().catch((error: unknown) => signal.aborted || fail(error)), 0, signal),
    signal,
  );
  // The tabs of one login have one lease, and the last to take over has the keys.
  const tabs = new BroadcastChannel(`${sessionId} ${client.login?.caller.id}`);
  let handedOn = false;
  tabs.onmessage = () => {
    handedOn = true;
    onEnd(false);
  };
  tabs.postMessage('taken');
  // Both end by themselves too. The lease may have lapsed, and be another's by now.
  const release = (): void =>
    void Promise.allSettled([visit('leave'), ...(handedOn ? [] : [lease('release')])]);
  addEventListener('pagehide', release, { signal });
  terminal.options.disableStdin = false;
  terminal.focus();

  return () => {
    ending.abort();
    typing.end();
    tabs.close();
    for (const listener of listeners) listener.dispose();
    Object.assign(display, { takesKey: undefined, onRoom: undefined });
    terminal.options.disableStdin = true;
    release();
  };
}
