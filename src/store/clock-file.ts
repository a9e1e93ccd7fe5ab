// When this boot began, by the steady clock. It is stored, so that deadlines outlast a restart.
import { uptime } from 'node:os';
import { anchorClock } from '../system/clock.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { bootId } from '../system/process-identity.js';
import { DiskReserve } from './disk-reserve.js';
import type { Layout } from './layout.js';

function sinceBoot(): number {
  return uptime() * 1000;
}

/** Sets this thread's steady clock by the state directory's. The supervisor's main thread comes first. */
export function useStoredClock(layout: Layout): void {
  const [stored, boot] = readIfPresent(layout.clock)?.toString().split('\n') ?? [];
  const known = boot === String(bootId());
  const bootedAt = known ? Number(stored) : Math.round(Date.now() - sinceBoot());
  if (!known)
    new DiskReserve(layout).writeUsingReserve(() =>
      writeAtomically(layout.clock, `${bootedAt}\n${bootId()}`),
    );
  anchorClock(bootedAt, sinceBoot);
}
