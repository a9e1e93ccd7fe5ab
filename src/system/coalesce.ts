// Lets concurrent callers share one expensive operation without getting a stale result.

/** Runs never overlap. Callers that arrive during a run share the next one. */
export function coalesceCalls<T>(run: () => Promise<T>): () => Promise<T> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    if (next) return next;
    next = current.then(() => {
      next = undefined;
      return run();
    });
    // The callers of this run receive its failure. The next run must still start.
    current = next.catch(() => {});
    return next;
  };
}
