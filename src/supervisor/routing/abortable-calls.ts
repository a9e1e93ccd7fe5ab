// Tracks the calls in progress that have a `requestId`, so that `session.abort` can end them.

interface AbortableCall {
  sessionId: string | undefined;
  controller: AbortController;
}

export class AbortableCalls {
  /** By `<owner>.<requestId>`. Several calls may share a request id. */
  readonly #byRequest = new Map<string, Set<AbortableCall>>();

  /** A call without a `requestId` cannot be aborted, so its `work` gets no signal. */
  async run<T>(
    owner: string,
    requestId: string | undefined,
    sessionId: string | undefined,
    work: (signal: AbortSignal | undefined) => Promise<T>,
  ): Promise<T> {
    if (requestId === undefined) return work(undefined);
    const key = `${owner}.${requestId}`;
    const call = { sessionId, controller: new AbortController() };
    const calls = this.#byRequest.get(key) ?? new Set();
    this.#byRequest.set(key, calls.add(call));
    try {
      return await work(call.controller.signal);
    } finally {
      calls.delete(call);
      if (calls.size === 0) this.#byRequest.delete(key);
    }
  }

  /** With `sessionId`, aborts only that session's calls. Returns whether any call was aborted. */
  abort(owner: string, requestId: string | undefined, sessionId?: string): boolean {
    if (requestId === undefined) return false;
    const calls = this.#byRequest.get(`${owner}.${requestId}`) ?? [];
    const matching = [...calls].filter((call) => !sessionId || call.sessionId === sessionId);
    for (const { controller } of matching) controller.abort();
    return matching.length > 0;
  }
}
