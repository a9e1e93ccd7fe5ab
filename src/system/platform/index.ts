// Selects the platform. `HOLDFAST_PLATFORM=portable` runs the macOS code on Linux, for testing.
import { linux } from './linux.js';
import type { Platform } from './platform.js';
import { portable, PORTABLE_BOOT } from './portable.js';

export type { Platform, ProcessRow, ProcessStat } from './platform.js';

const ON_LINUX = process.platform === 'linux';

export const platform: Platform =
  ON_LINUX && process.env.HOLDFAST_PLATFORM !== 'portable' ? linux : portable;

/** Returns the platform that produced a boot id. On Linux, one installation may mix both. */
export function platformOfBoot(boot: string): Platform {
  return ON_LINUX && !boot.startsWith(PORTABLE_BOOT) ? linux : portable;
}
