// Lets concurrent callers share one costly look, without giving any an answer from before its call.

/** Looks never overlap: callers that come during one share the next. */
export function coalesceCalls<T>(look: () => Promise<T>): () => Promise<T> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    if (next) return next;
    next = current.then(() => {
      next = undefined;
      return look();
    });
    // A failure belongs to that look's callers.
    current = next.catch(() => {});
    return next;
  };
}
