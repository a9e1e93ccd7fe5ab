// When the state directory's disk counts as full. Keepers and the supervisor use the same two marks.
import { statfsSync } from 'node:fs';

/** The size of the reserve file, which the node frees when the disk is full. */
export const RESERVE_BYTES = 2 << 20;

/** Above the reserve, so that no keeper spends the freed reserve on more output. */
const FULL_BELOW = RESERVE_BYTES * 1.25;

/** Enough to make the reserve again and still be well above the other mark. */
const ROOMY_FROM = RESERVE_BYTES * 3;

type SpaceLevel = 'full' | 'tight' | 'roomy';

export function freeBytes(directory: string): number {
  const { bavail, bsize, blocks } = statfsSync(directory);
  // Some file systems have no size.
  return blocks === 0 ? Infinity : bavail * bsize;
}

export function spaceLevelOf(free: number): SpaceLevel {
  return free < FULL_BELOW ? 'full' : free < ROOMY_FROM ? 'tight' : 'roomy';
}

export function diskSpaceLevel(directory: string): SpaceLevel {
  return spaceLevelOf(freeBytes(directory));
}
