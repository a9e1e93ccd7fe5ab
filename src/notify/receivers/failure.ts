// How an attempt at delivery failed, which decides how it is retried.

/** The longest that one attempt may take. */
export const ATTEMPT_TIMEOUT_MS = 10_000;

export interface Failure {
  /**
   * `unavailable`: any message would have failed. `refused`: it may be this message's fault.
   * `invalid`: the receiver says that it is.
   */
  kind: 'unavailable' | 'refused' | 'invalid';
  /** It is logged and shown, so it holds no credential. */
  error: string;
  retryAfterMs?: number;
}

export interface AttemptOptions {
  signal: AbortSignal;
  timeoutMs?: number;
}
