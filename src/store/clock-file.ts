// The `clock` file: the steady clock's origin for this boot, stored so that deadlines survive a
// restart.
import { uptime } from 'node:os';
import { anchorClock } from '../system/clock.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { bootId } from '../system/process-identity.js';
import { DiskReserve } from './disk-reserve.js';
import type { Layout } from './layout.js';

function sinceBoot(): number {
  return uptime() * 1000;
}

/** Anchors this thread's steady clock. The main thread must call this first, to write the file. */
export function useStoredClock(layout: Layout): void {
  const [stored, boot] = readIfPresent(layout.clock)?.toString().split('\n') ?? [];
  const isCurrentBoot = boot === String(bootId());
  const bootedAt = isCurrentBoot ? Number(stored) : Math.round(Date.now() - sinceBoot());
  if (!isCurrentBoot)
    new DiskReserve(layout).writeUsingReserve(() =>
      writeAtomically(layout.clock, `${bootedAt}\n${bootId()}`),
    );
  anchorClock(bootedAt, sinceBoot);
}
