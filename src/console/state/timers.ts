// Delays, throttling and intervals that end when a signal aborts.

/** Resolves early on an abort. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : ms);
    signal.addEventListener('abort', end);
  });
}

/**
 * Returns a function that schedules `work`. Runs never overlap, and are at least `restMs` apart.
 * `work` must not throw.
 */
export function throttled(work: () => unknown, restMs: number, signal: AbortSignal): () => void {
  let [wanted, running] = [false, false];
  const run = async (): Promise<void> => {
    running = true;
    await Promise.resolve();
    while (wanted && !signal.aborted) {
      wanted = false;
      await work();
      await sleep(restMs, signal);
    }
    running = false;
  };
  return () => {
    wanted = true;
    if (!running) void run();
  };
}

export function every(ms: number, action: () => void, signal: AbortSignal): void {
  const timer = setInterval(action, ms);
  signal.addEventListener('abort', () => clearInterval(timer));
}
