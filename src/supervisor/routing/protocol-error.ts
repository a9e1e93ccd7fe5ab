// The protocol's error for whatever a handler threw.
import { codeOf, HoldfastError, messageOf } from '../../protocol/errors.js';
import { storageFull, type DiskReserve } from '../../store/disk-reserve.js';
import { isDiskFull, isResourceShortage } from '../../system/files.js';
import type { Logger } from '../../system/logger.js';

export function toProtocolError(error: unknown, log: Logger, disk: DiskReserve): HoldfastError {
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
