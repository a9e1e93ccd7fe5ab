// Which state directory a recorded keeper works for. A copy's records name the original's processes.
import { dirname } from 'node:path';
import { inodeId } from '../system/files.js';
import { bootId, isAlive, readDirectory } from '../system/process-identity.js';
import type { ProcessRecord } from './process-record.js';

type Keeper = NonNullable<ProcessRecord['keeper']>;

/** The first keepers did not record it, and work in its `keepers` directory. */
function directoryOf(keeper: Keeper): string | undefined {
  if (keeper.directory) return keeper.directory;
  const cwd = isAlive(keeper) ? readDirectory(keeper.pid) : undefined;
  return cwd && inodeId(cwd) && inodeId(dirname(cwd));
}

/** Its children are not to be attached to or signalled from `home`. */
export function isForeignKeeper(keeper: Keeper, home: string): boolean {
  // A device's number can change at a reboot.
  const directory = (keeper.boot ?? bootId()) === bootId() && directoryOf(keeper);
  return Boolean(directory) && directory !== inodeId(home);
}
