// Protocol constants. Separate from the schemas, so that clients can import them without loading
// zod.

export const DEFAULT_TIMEOUT_MS = 30_000;

/** The value of `page` that requests the first page of a screen. */
export const FIRST_PAGE = 'first';

/** How long after being sent a request may still start to take effect. */
export const DEADLINE_MS = 2000;

/** A write whose Enter is delayed replies after this long, even if Enter is still queued. */
export const ENTER_WAIT_MS = 2000;

/**
 * How long the idempotency key of a call by name stays bound to the session it first resolved to.
 */
export const BINDING_MS = 24 * 3_600_000;

/** The length to which the fact `currentCommand` is truncated. */
export const CURRENT_COMMAND_LENGTH = 256;
