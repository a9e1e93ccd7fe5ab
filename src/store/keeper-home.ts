// Detects keepers that belong to another state directory. The process records in a copied state
// directory still name the original's keepers.
import { dirname } from 'node:path';
import { inodeId } from '../system/files.js';
import { bootId, isAlive, readDirectory } from '../system/process-identity.js';
import type { ProcessRecord } from './process-record.js';

type Keeper = NonNullable<ProcessRecord['keeper']>;

/**
 * The earliest keepers did not record their state directory. They run in its `keepers`
 * subdirectory.
 */
function directoryOf(keeper: Keeper): string | undefined {
  if (keeper.directory) return keeper.directory;
  const cwd = isAlive(keeper) ? readDirectory(keeper.pid) : undefined;
  return cwd && inodeId(cwd) && inodeId(dirname(cwd));
}

/** If true, the supervisor of `home` must not attach to or signal this keeper's children. */
export function isForeignKeeper(keeper: Keeper, home: string): boolean {
  // Device numbers can change at a reboot, so inode ids are compared only within one boot.
  const isThisBoot = keeper.boot === undefined || keeper.boot === bootId();
  const directory = isThisBoot ? directoryOf(keeper) : undefined;
  return Boolean(directory) && directory !== inodeId(home);
}
