// Cooperative scheduling of long computations on one thread. In each tick of the event loop they
// share a 1 ms slice, and one queued computation gets a slice of its own. However many are running,
// a request or an echo is delayed only briefly.

const SLICE_MS = 1;

const waiting: (() => void)[] = [];

/** `undefined` between slices. */
let sliceEndsAt: number | undefined;

function endSlice(): void {
  sliceEndsAt = undefined;
}

function scheduleSlice(): void {
  setImmediate(() => {
    sliceEndsAt = performance.now() + SLICE_MS;
    waiting.shift()?.();
    if (waiting.length > 0) scheduleSlice();
  });
  setImmediate(endSlice);
}

/**
 * Await this before each small step. It returns `undefined` while the current slice has time left.
 */
export function yieldIfBusy(): Promise<void> | undefined {
  if (sliceEndsAt === undefined) {
    sliceEndsAt = performance.now() + SLICE_MS;
    setImmediate(endSlice);
  }
  if (performance.now() < sliceEndsAt) return undefined;
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) scheduleSlice();
  });
}
