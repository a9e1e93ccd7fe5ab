// Converts anything that was thrown into an error that is safe to send to a client.
import { HoldfastError } from '../protocol/errors.js';
import type { Logger } from '../system/logger.js';

/** Logs an unexpected error and replaces it, because its message may reveal internal details. */
export function toPublicError(log: Logger, error: unknown): HoldfastError {
  if (error instanceof HoldfastError) return error;
  log.error({ err: error }, 'a request failed');
  return new HoldfastError('internal', 'The gateway hit an internal error. See its log.');
}
