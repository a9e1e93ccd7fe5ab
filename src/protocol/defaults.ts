// Protocol constants. They are apart from the schemas, so that a client need not load those.

export const DEFAULT_TIMEOUT_MS = 30_000;

/** The `page` that begins a screen in pages. */
export const FIRST_PAGE = 'first';

/** How long after a client sends a request it may begin to take effect. */
export const DEADLINE_MS = 2000;

/** How long the key of a call by name stays bound to the session that it first meant. */
export const BINDING_MS = 24 * 3_600_000;
