// The free-space thresholds for the state directory's disk, shared by keepers and the supervisor.
import { statfsSync } from 'node:fs';

/** The size of the reserve file, which the node deletes when the disk is full. */
export const RESERVE_BYTES = 2 << 20;

/** Larger than the reserve, so that keepers don't fill the released reserve with output. */
const FULL_BELOW_BYTES = RESERVE_BYTES * 1.25;

/** Enough to recreate the reserve and stay well above the "full" threshold. */
const ROOMY_FROM_BYTES = RESERVE_BYTES * 3;

/** `tight` is a hysteresis band: a full disk does not recover until it is `roomy`. */
type SpaceLevel = 'full' | 'tight' | 'roomy';

export function freeBytes(directory: string): number {
  const { bavail, bsize, blocks } = statfsSync(directory);
  // Some file systems report no size.
  return blocks === 0 ? Infinity : bavail * bsize;
}

export function spaceLevelOf(free: number): SpaceLevel {
  return free < FULL_BELOW_BYTES ? 'full' : free < ROOMY_FROM_BYTES ? 'tight' : 'roomy';
}

export function diskSpaceLevel(directory: string): SpaceLevel {
  return spaceLevelOf(freeBytes(directory));
}
