// Turns a node's internal failures into the protocol errors that callers see.
import { codeOf, HoldfastError, messageOf } from '../../protocol/errors.js';
import { storageFull, type DiskReserve } from '../../store/disk-reserve.js';
import { isDiskFull, isResourceShortage } from '../../system/files.js';
import type { Logger } from '../../system/logger.js';

/** Backpressure: the main thread or a shard has reached its limit of open calls. */
export function tooManyCalls(): HoldfastError {
  return new HoldfastError(
    'capacity_exceeded',
    'The node has too many calls in progress. Try again.',
  );
}

/** Also logs an unexpected error, and frees the disk reserve if the disk is full. */
export function toProtocolError(
  error: unknown,
  log: Logger,
  disk: Pick<DiskReserve, 'release'>,
): HoldfastError {
  if (error instanceof HoldfastError) return error;
  if (isDiskFull(error)) {
    disk.release();
    return storageFull();
  }
  log.error({ err: error }, 'a call failed');
  if (isResourceShortage(error))
    return new HoldfastError(
      'unavailable',
      `The node is out of descriptors or memory (${codeOf(error)}). Try again.`,
    );
  return new HoldfastError('internal', `The supervisor failed: ${messageOf(error)}. See its log.`);
}
