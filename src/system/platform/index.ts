// Chooses the platform. `HOLDFAST_PLATFORM=portable` runs macOS's on Linux, where it can be tested.
import { linux } from './linux.js';
import type { Platform } from './platform.js';
import { portable, PORTABLE_BOOT } from './portable.js';

export type { Platform, ProcessRow, ProcessStat } from './platform.js';

const ON_LINUX = process.platform === 'linux';

export const platform: Platform =
  ON_LINUX && process.env.HOLDFAST_PLATFORM !== 'portable' ? linux : portable;

/** The one whose `bootId()` this was. On Linux, the processes of one installation may differ in theirs. */
export function platformOfBoot(boot: string): Platform {
  return ON_LINUX && !boot.startsWith(PORTABLE_BOOT) ? linux : portable;
}
