// Decides which sessions expire, and whose output gives way when the node keeps too much.
import { CREATION_KEY_MS } from '../../bus/streams.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { steadyNow } from '../../system/clock.js';
import type { SessionIndex } from './session-index.js';
import type { IndexEntry } from '../shard/shard-contract.js';

/** Whether a repeat of the start that made this session still leads to it. */
export function isCreationKeyLive({ createdAt, startedAt = createdAt }: IndexEntry): boolean {
  return startedAt + CREATION_KEY_MS > steadyNow();
}

export function expiredSessions(index: SessionIndex, retentionMs: number): IndexEntry[] {
  // A clock that is set forward erases nothing early.
  const cutoff = Math.min(Date.now(), steadyNow()) - retentionMs;
  return [...index.byId.values()].filter(({ keptSince = Infinity }) => keptSince <= cutoff);
}

/** The bytes that each session must give up: finished ones first, oldest first, then the largest. */
export function planEvictions(index: SessionIndex, limit: number): Map<string, number> {
  const plan = new Map<string, number>();
  let excess = index.outputBytes - limit;
  if (excess <= 0) return plan;
  const holders = [...index.byId.values()].filter(({ outputBytes }) => outputBytes > 0);
  const finished = holders.filter(({ lifecycle }) => isFinished(lifecycle));
  finished.sort((a, b) => (a.keptSince ?? Number.MAX_VALUE) - (b.keptSince ?? Number.MAX_VALUE));
  for (const { sessionId, outputBytes } of finished) {
    plan.set(sessionId, Math.min(excess, outputBytes));
    if ((excess -= outputBytes) <= 0) return plan;
  }
  // The largest logs are cut to one level, at which together they give up the excess.
  const live = holders.filter(({ lifecycle }) => !isFinished(lifecycle));
  live.sort((a, b) => b.outputBytes - a.outputBytes);
  let level = 0;
  for (let count = 1, total = 0; count <= live.length; count++) {
    total += live[count - 1]?.outputBytes ?? 0;
    level = Math.floor((total - excess) / count);
    if (level >= (live[count]?.outputBytes ?? 0)) break;
  }
  for (const { sessionId, outputBytes } of live) {
    if (outputBytes > level) plan.set(sessionId, outputBytes - level);
  }
  return plan;
}
