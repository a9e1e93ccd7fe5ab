// The processes of one terminal session, without reading the whole process table each time.
import { readdirSync } from 'node:fs';
import { steadyNow } from './clock.js';
import { HAS_PROC, readStat, type ProcessStat } from './process-identity.js';
import { shareTurn } from './turns.js';

/** A process never joins another's session, so only a pid's reuse between two looks outdates this. */
const TRUSTED_MS = 10_000;

let sessionOf = new Map<number, number>();
let trustedUntil = 0;
let current: Promise<unknown> = Promise.resolve();
let next: Promise<Map<number, number>> | undefined;

async function look(): Promise<Map<number, number>> {
  next = undefined;
  const known = steadyNow() < trustedUntil ? sessionOf : undefined;
  if (!known) trustedUntil = steadyNow() + TRUSTED_MS;
  const found = new Map<number, number>();
  for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
    const session = known?.get(pid);
    found.set(pid, session ?? readStat(pid)?.session ?? 0);
    if (session === undefined) await shareTurn();
  }
  return (sessionOf = found);
}

/** The living ones, by pid, from a look that begins after this call. Concurrent callers share one. */
export async function sessionMembers(leader: number): Promise<ProcessStat[]> {
  if (!HAS_PROC) return [];
  if (!next) {
    next = current.then(look);
    // A failure belongs to that look's callers.
    current = next.catch(() => {});
  }
  const members: ProcessStat[] = [];
  for (const [pid, session] of await next) {
    // The leader may have been seen before it made its session.
    const stat = (session === leader || pid === leader) && readStat(pid);
    if (stat && stat.session === leader && !stat.zombie) members.push(stat);
  }
  return members;
}
