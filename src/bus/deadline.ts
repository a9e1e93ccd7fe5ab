// The time by which a request must begin to take effect, without any two machines' clocks agreeing.
//
// A node gives out readings of its clock. A caller sends one back as `<reading>+<ms>`, counting the
// time since it got the reading. Any delay on the way there can only make the deadline earlier.
import { HoldfastError, quote } from '../protocol/errors.js';
import { steadyNow } from '../system/clock.js';

export const DEADLINE_HEADER = 'Holdfast-Deadline';

/** The most by which two machines' clocks are taken to differ in speed. */
const DRIFT = 0.001;

/**
 * A time by both of this machine's clocks. The wall clock can be set back, and the steady one stands
 * still while a virtual machine is paused, so it has passed when either says so.
 */
export interface Deadline {
  steady: number;
  wall: number;
}

export const EXPIRED_DEADLINE: Deadline = { steady: -Infinity, wall: -Infinity };

export function timeLeft({ steady, wall }: Deadline): number {
  return Math.min(steady - steadyNow(), wall - Date.now());
}

export function requireInTime(deadline: Deadline | undefined): void {
  if (!deadline || timeLeft(deadline) > 0) return;
  throw new HoldfastError(
    'unavailable',
    'The request missed its deadline, so this attempt was not carried out. Try again.',
    { late: true },
  );
}

/** `instance` is this run of the supervisor. */
export function readClock(instance: string): string {
  return `${instance}:${Math.floor(steadyNow()).toString(36)}:${Date.now().toString(36)}`;
}

/** Returns the deadline that is in this node's clock. Without one the request counts as late. */
export function parseDeadline(header: string, instance: string): Deadline {
  for (const part of header.split(',')) {
    const match = /^\s*(?:(\w+):(\w{1,11}):(\w{1,11}))?\+(\d{1,15})\s*$/.exec(part);
    if (!match) {
      throw new HoldfastError(
        'invalid_request',
        `${DEADLINE_HEADER} must be a reply's clock, "+" and milliseconds, not ${quote(part)}.`,
      );
    }
    const [, of, steady = '', wall = '', ms] = match;
    if (of === instance)
      return { steady: parseInt(steady, 36) + Number(ms), wall: parseInt(wall, 36) + Number(ms) };
  }
  return EXPIRED_DEADLINE;
}

/** A reading of another process's clock, from the moment that it arrived. */
export class RemoteClock {
  readonly #receivedAt = performance.now();

  constructor(private readonly reading: string) {}

  /** The node's run, which is also its entry. */
  get instance(): string {
    return this.reading.slice(0, this.reading.indexOf(':'));
  }

  deadlineIn(ms: number): string {
    const elapsed = (performance.now() - this.#receivedAt) * (1 - DRIFT);
    return `${this.reading}+${Math.max(0, Math.floor(elapsed + ms))}`;
  }
}
