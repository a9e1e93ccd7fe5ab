// The steady clock: a monotonic clock that measures every duration and deadline.
//
// It equals `Date.now()` until the system clock is set. After that the two differ by the skew.
// Dates shown to users and file timestamps are wall-clock times: use `toDate` and `fromDate`.

/**
 * Smaller clock changes do not count as skew, because macOS reports its uptime in whole seconds.
 */
const STEP_MS = 1000;

let elapsed = (): number => performance.now();
let origin = Date.now() - elapsed();
let wallOffset = origin;
let skew = 0;

function measureSkew(): void {
  const measured = Math.round(Date.now() - origin - elapsed());
  if (Math.abs(measured - skew) > STEP_MS) skew = Math.abs(measured) > STEP_MS ? measured : 0;
}

/**
 * Makes this thread's clock read `bootedAt + sinceBoot()`. Anchored threads and processes agree
 * with each other, so they can share and store deadlines. Time spent suspended counts too.
 */
export function anchorClock(bootedAt: number, sinceBoot: () => number): void {
  [origin, elapsed] = [bootedAt, sinceBoot];
  measureSkew();
}

export function steadyNow(): number {
  const date = Date.now();
  const offset = date - performance.now();
  // Fast path: the wall clock has not jumped relative to the process's monotonic timer.
  if (Math.abs(offset - wallOffset) <= STEP_MS) return date - skew;
  wallOffset = offset;
  measureSkew();
  return Date.now() - skew;
}

/** How far the system clock has been set forward, in ms. */
export function clockSkew(): number {
  steadyNow();
  return skew;
}

export function toDate(steady: number): number {
  return steady + clockSkew();
}

/**
 * Converts a past date to steady time. A date from before the last clock change is off by that
 * change, but the result is never in the future.
 */
export function fromDate(date: number): number {
  return Math.min(date - clockSkew(), steadyNow());
}
