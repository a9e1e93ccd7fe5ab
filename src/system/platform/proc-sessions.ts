// Lists the processes of one Unix session on Linux, caching each pid's session between scans.
import { steadyNow } from '../clock.js';
import { coalesceCalls } from '../coalesce.js';
import { yieldIfBusy } from '../time-slices.js';
import type { ProcessStat } from './platform.js';
import { procPids, procStat } from './proc.js';

/** A process never joins an existing session, so only pid reuse can make the cache stale. */
const CACHE_MS = 10_000;

let sessionOf = new Map<number, number>();
let cacheExpiresAt = 0;

const scan = coalesceCalls(async () => {
  const cached = steadyNow() < cacheExpiresAt ? sessionOf : undefined;
  if (!cached) cacheExpiresAt = steadyNow() + CACHE_MS;
  const found = new Map<number, number>();
  for (const pid of procPids()) {
    const session = cached?.get(pid);
    found.set(pid, session ?? procStat(pid)?.session ?? 0);
    if (session === undefined) await yieldIfBusy();
  }
  return (sessionOf = found);
});

export async function sessionMembers(leader: number): Promise<ProcessStat[]> {
  const members: ProcessStat[] = [];
  for (const [pid, session] of await scan()) {
    // The leader may have been cached before it called `setsid`.
    const stat = (session === leader || pid === leader) && procStat(pid);
    if (stat && stat.session === leader && !stat.zombie) members.push(stat);
  }
  return members;
}
