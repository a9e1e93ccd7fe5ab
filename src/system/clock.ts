// The steady clock, by which every duration and deadline is counted.
//
// It reads like `Date.now()`, and equals it until somebody sets the machine's clock. From then on
// the two differ by the skew. Dates that users see, and files' times, are not steady: convert them.

/** Smaller steps are followed. macOS gives its uptime in whole seconds. */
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
 * Makes this thread's clock read `bootedAt + sinceBoot()`. Threads and processes that do so agree
 * with each other, so they can share and store deadlines, and they count a suspend too.
 */
export function anchorClock(bootedAt: number, sinceBoot: () => number): void {
  [origin, elapsed] = [bootedAt, sinceBoot];
  measureSkew();
}

export function steadyNow(): number {
  const date = Date.now();
  const offset = date - performance.now();
  if (Math.abs(offset - wallOffset) <= STEP_MS) return date - skew;
  wallOffset = offset;
  measureSkew();
  return Date.now() - skew;
}

/** How far the machine's clock has been set forward, in ms. */
export function clockSkew(): number {
  steadyNow();
  return skew;
}

export function toDate(steady: number): number {
  return steady + clockSkew();
}

/** For a date in the past. One from before the last step is off by that step, but is never in the future. */
export function fromDate(date: number): number {
  return Math.min(date - clockSkew(), steadyNow());
}
