// Request deadlines: the time by which a request must begin to take effect. They work without
// synchronised clocks.
//
// A node includes a reading of its clock in each reply. A caller states a deadline as
// `<reading>+<ms>`, where `ms` includes the time since the reading arrived. Network delay can only
// make the deadline earlier.
import { HoldfastError, quote } from '../protocol/errors.js';
import { steadyNow } from '../system/clock.js';

export const DEADLINE_HEADER = 'Holdfast-Deadline';

/** The assumed maximum difference in rate between two machines' clocks. */
const MAX_DRIFT = 0.001;

/**
 * A time by both of this machine's clocks. The wall clock can be set back, and the steady one
 * stands still while a virtual machine is paused, so the deadline has passed when either clock says
 * so.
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

/** Returns a reading of this machine's clocks. `instance` identifies this run of the supervisor. */
export function readClock(instance: string): string {
  return `${instance}:${Math.floor(steadyNow()).toString(36)}:${Date.now().toString(36)}`;
}

/**
 * The header may list deadlines for several nodes. If none is for `instance`, the request counts as
 * late.
 */
export function parseDeadline(header: string, instance: string): Deadline {
  for (const part of header.split(',')) {
    const match = /^\s*(?:(\w+):(\w{1,11}):(\w{1,11}))?\+(\d{1,15})\s*$/.exec(part);
    if (!match) {
      throw new HoldfastError(
        'invalid_request',
        `${DEADLINE_HEADER} must be a reply's clock, "+" and milliseconds, not ${quote(part)}.`,
      );
    }
    const [, issuer, steady = '', wall = '', ms] = match;
    if (issuer === instance)
      return { steady: parseInt(steady, 36) + Number(ms), wall: parseInt(wall, 36) + Number(ms) };
  }
  return EXPIRED_DEADLINE;
}

/**
 * Estimates another process's clock from a reading. Construct it as soon as the reading arrives.
 */
export class RemoteClock {
  readonly #receivedAt = performance.now();

  constructor(private readonly reading: string) {}

  /** The supervisor run that made the reading. This is also that node's entry target. */
  get instance(): string {
    return this.reading.slice(0, this.reading.indexOf(':'));
  }

  /** Returns the header value for a deadline that is `ms` from now. */
  deadlineIn(ms: number): string {
    const elapsed = (performance.now() - this.#receivedAt) * (1 - MAX_DRIFT);
    return `${this.reading}+${Math.max(0, Math.floor(elapsed + ms))}`;
  }
}
