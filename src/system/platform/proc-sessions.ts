// The processes of one terminal session on Linux, without reading the whole process table each time.
import { steadyNow } from '../clock.js';
import { coalesceCalls } from '../coalesce.js';
import { yieldIfBusy } from '../time-slices.js';
import type { ProcessStat } from './platform.js';
import { procPids, procStat } from './proc.js';

/** A process never joins another's session, so only a pid's reuse between two looks outdates this. */
const TRUSTED_MS = 10_000;

let sessionOf = new Map<number, number>();
let trustedUntil = 0;

const look = coalesceCalls(async () => {
  const known = steadyNow() < trustedUntil ? sessionOf : undefined;
  if (!known) trustedUntil = steadyNow() + TRUSTED_MS;
  const found = new Map<number, number>();
  for (const pid of procPids()) {
    const session = known?.get(pid);
    found.set(pid, session ?? procStat(pid)?.session ?? 0);
    if (session === undefined) await yieldIfBusy();
  }
  return (sessionOf = found);
});

export async function sessionMembers(leader: number): Promise<ProcessStat[]> {
  const members: ProcessStat[] = [];
  for (const [pid, session] of await look()) {
    // The leader may have been seen before it made its session.
    const stat = (session === leader || pid === leader) && procStat(pid);
    if (stat && stat.session === leader && !stat.zombie) members.push(stat);
  }
  return members;
}
