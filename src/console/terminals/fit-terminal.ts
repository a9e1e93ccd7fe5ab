// Resizes a session's terminal to the space that a person's window has for it.
import type { Client, TerminalFacts } from 'holdfast/browser';
import { throttled } from '../state/timers.js';
import type { Display, Size } from './display.js';
import { LEASE_MS } from './lease-renewal.js';

const RESIZE_REST_MS = 200;

interface Options {
  client: Client;
  display: Display;
  sessionId: string;
  /** The person just started the session, so a resize is permanent instead of a visitor's. */
  owned: boolean;
  onFacts(facts: TerminalFacts): void;
}

/** Changes when the window, the pane or an on-screen keyboard does, but not when a bar appears. */
function layoutOf({ box }: Display): string {
  const pane = box.closest('.session')?.clientHeight;
  const isExpanded = box.closest('[data-above-keyboard]')?.clientHeight;
  return [box.offsetWidth, innerHeight, pane, isExpanded].join();
}

/** Fits until `signal` aborts. A visit also needs `renew` within `LEASE_MS`, and `leave`. */
export function fitTerminal(
  { client, display, sessionId, owned, onFacts }: Options,
  signal: AbortSignal,
): { renew(): void; leave(): void } {
  // `crypto.randomUUID` exists only in a secure context.
  const visitorId = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const visit = { sessionId, visitorId, ttlMs: LEASE_MS };
  let fitted: { size: Size; layout: string } | undefined;
  const send = async (action: 'join' | 'renew', size: Size): Promise<void> => {
    const sending = owned
      ? client.call('terminal.resize', { sessionId, ...size }, { signal })
      : client.call('terminal.visit', { ...visit, action, ...size }, { signal });
    // A resize fails if the operator has limited the size. The terminal then keeps its size.
    await sending.then(
      ({ session }) => onFacts(session),
      () => {},
    );
  };
  const fit = async (): Promise<void> => {
    const [size, layout, before] = [display.availableSize, layoutOf(display), fitted];
    // A banner or a bar takes its room from the view, which pans. The program is not disturbed.
    if (layout === before?.layout && size.rows <= before.size.rows) return;
    fitted = { size, layout };
    if (size.rows !== before?.size.rows || size.cols !== before.size.cols) await send('join', size);
  };
  const scheduleFit = throttled(fit, RESIZE_REST_MS, signal);
  display.onSpaceChange(scheduleFit, signal);
  scheduleFit();
  return {
    renew() {
      if (fitted && !owned) void send('renew', fitted.size);
    },
    leave() {
      // If this fails, the visit expires by itself.
      if (!owned) client.call('terminal.visit', { ...visit, action: 'leave' }).catch(() => {});
    },
  };
}
