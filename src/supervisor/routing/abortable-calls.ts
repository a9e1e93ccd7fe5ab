// The calls under way that gave a `requestId`, so that `session.abort` can end them.

interface Waiting {
  sessionId: string | undefined;
  controller: AbortController;
}

export class AbortableCalls {
  readonly #byRequest = new Map<string, Set<Waiting>>();

  /** A call with no `requestId` can't be aborted, and gets no signal. */
  async run<T>(
    owner: string,
    requestId: string | undefined,
    sessionId: string | undefined,
    work: (signal: AbortSignal | undefined) => Promise<T>,
  ): Promise<T> {
    if (requestId === undefined) return work(undefined);
    const key = `${owner}.${requestId}`;
    const waiting = { sessionId, controller: new AbortController() };
    const sharing = this.#byRequest.get(key) ?? new Set();
    this.#byRequest.set(key, sharing.add(waiting));
    try {
      return await work(waiting.controller.signal);
    } finally {
      sharing.delete(waiting);
      if (sharing.size === 0) this.#byRequest.delete(key);
    }
  }

  abort(owner: string, requestId: string | undefined, sessionId?: string): boolean {
    const sharing =
      requestId === undefined ? [] : (this.#byRequest.get(`${owner}.${requestId}`) ?? []);
    const matching = [...sharing].filter((each) => !sessionId || each.sessionId === sessionId);
    for (const { controller } of matching) controller.abort();
    return matching.length > 0;
  }
}
