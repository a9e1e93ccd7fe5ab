// Gives a person control of a terminal: holds its lease, sends their keystrokes, and fits the
// terminal to their window.
import type { Client, TerminalFacts } from 'holdfast/browser';
import type { Mutate } from '../state/actions.js';
import { showError, hasCode } from '../state/errors.js';
import { every, throttled } from '../state/timers.js';
import type { Display } from './display.js';
import { InputSender } from './input-sender.js';

/** Short, so that a closed page loses the lease within half a minute. */
const LEASE_MS = 30_000;
const RENEW_MS = 10_000;
const RESIZE_REST_MS = 200;

/** xterm.js sends these by itself, as soon as a program enables focus reporting. */
const FOCUS_REPORTS = ['\x1b[I', '\x1b[O'];

let justStartedId: string | undefined;

/**
 * Takes control when the session's page opens, since whoever starts a shell wants to type in it.
 */
export function takeOverOnArrival(sessionId: string): void {
  justStartedId = sessionId;
}

export function hasJustStarted(sessionId: string): boolean {
  const was = justStartedId === sessionId;
  justStartedId = undefined;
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
  mutate: Mutate,
  facts: TerminalFacts,
): Promise<TerminalFacts> {
  const { sessionId, lease } = facts;
  if (lease && !holdsLease(client, facts))
    await mutate('terminal.lease', { sessionId, action: 'revoke' });
  return (await mutate('terminal.lease', { sessionId, action: 'acquire', ttlMs: LEASE_MS }))
    .session;
}

interface Options {
  client: Client;
  display: Display;
  sessionId: string;
  /** False for a session with pipes, where no terminal driver turns Enter into a newline. */
  pty: boolean;
  /** The person just started the session, so a resize is permanent instead of a visitor's. */
  owned: boolean;
  onFacts(facts: TerminalFacts): void;
  /** Called when the person gives control back, or loses the lease to someone else. */
  onEnd(byChoice: boolean): void;
}

/** The caller must already hold the lease. Returns a function that detaches and releases it. */
export function attachKeyboard({
  client,
  display,
  sessionId,
  pty,
  owned,
  onFacts,
  onEnd,
}: Options): () => void {
  const { terminal } = display;
  const controller = new AbortController();
  const { signal } = controller;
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
        // After `LEASE_MS` the lease has expired, and a late release could only end a newer one.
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
  // Sent as `paste`, so that pasted text cannot end its own bracketed paste.
  const onPaste = (event: ClipboardEvent): void => {
    const paste = event.clipboardData?.getData('text/plain');
    event.stopPropagation();
    event.preventDefault();
    if (paste) send({ paste });
  };
  terminal.element?.addEventListener('paste', onPaste, { capture: true, signal });
  display.acceptsKey = ({ type, key, ctrlKey, shiftKey }) => {
    if (ctrlKey && key === '\\' && type === 'keydown') onEnd(true);
    const forBrowser =
      key === '\\' || (shiftKey && /^[cv]$/i.test(key)) || (key === 'c' && terminal.hasSelection());
    if (ctrlKey && key === 'c' && type === 'keyup') terminal.clearSelection();
    return !(ctrlKey && forBrowser);
  };
  // `crypto.randomUUID` exists only in a secure context.
  const visitorId = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const updateVisitor = async (action: 'join' | 'renew' | 'leave'): Promise<void> => {
    if (!pty || owned) return;
    const params = { sessionId, action, visitorId, ttlMs: LEASE_MS };
    const { session } = await (action === 'leave'
      ? client.call('terminal.visit', params)
      : client.call('terminal.visit', { ...params, ...display.availableSize }, { signal }));
    onFacts(session);
  };
  const fit = async (): Promise<void> => {
    const { availableSize } = display;
    if (!owned) await updateVisitor('join');
    else if (pty && (availableSize.rows !== terminal.rows || availableSize.cols !== terminal.cols))
      onFacts(
        (await client.call('terminal.resize', { sessionId, ...availableSize }, { signal })).session,
      );
  };
  const renew = async (): Promise<void> => {
    await lease('acquire');
    // As with `fit`, a failure only leaves the size as it is.
    await updateVisitor('renew').catch(() => {});
  };
  // A resize fails if the operator has limited the size. The terminal then keeps its size.
  display.onResize = throttled(() => fit().catch(() => {}), RESIZE_REST_MS, signal);
  display.onResize();
  every(
    RENEW_MS,
    throttled(
      () =>
        renew().catch((error: unknown) => {
          if (!signal.aborted) fail(error);
        }),
      0,
      signal,
    ),
    signal,
  );
  // All tabs of one login share a lease, so the tab that took over last gets the keyboard.
  const tabs = new BroadcastChannel(`${sessionId} ${client.login?.caller.id}`);
  let handedOver = false;
  tabs.onmessage = () => {
    handedOver = true;
    onEnd(false);
  };
  tabs.postMessage('taken');
  // Errors are ignored: the visit and the lease both expire, and the lease may be another's by now.
  const release = (): void =>
    void Promise.allSettled([updateVisitor('leave'), ...(handedOver ? [] : [lease('release')])]);
  addEventListener('pagehide', release, { signal });
  terminal.options.disableStdin = false;
  terminal.focus();

  return () => {
    controller.abort();
    typing.end();
    tabs.close();
    for (const listener of listeners) listener.dispose();
    Object.assign(display, { acceptsKey: undefined, onResize: undefined });
    terminal.options.disableStdin = true;
    release();
  };
}
