// Kept apart from the schemas, so that a client can use it without loading them.

export const DEFAULT_TIMEOUT_MS = 30_000;
