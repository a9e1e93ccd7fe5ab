// The retention policy: which sessions expire, and whose output is evicted when the node stores too
// much.
import { CREATION_KEY_MS } from '../../bus/streams.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { steadyNow } from '../../system/clock.js';
import type { IndexEntry } from './index-entry.js';
import type { SessionIndex } from './session-index.js';

/** Whether repeating the start with the same idempotency key still returns this session. */
export function isCreationKeyLive({ createdAt, startedAt = createdAt }: IndexEntry): boolean {
  return startedAt + CREATION_KEY_MS > steadyNow();
}

export function expiredSessions(
  index: Pick<SessionIndex, 'byId'>,
  retentionMs: number,
): IndexEntry[] {
  // Both clocks must agree, so that setting the wall clock forward erases nothing early.
  const cutoff = Math.min(Date.now(), steadyNow()) - retentionMs;
  return [...index.byId.values()].filter(({ keptSince = Infinity }) => keptSince <= cutoff);
}

/**
 * Returns how many bytes to evict from each session, by id. Finished sessions go first, oldest
 * first, and then the running sessions with the most output.
 */
export function planEvictions(
  index: Pick<SessionIndex, 'byId' | 'outputBytes'>,
  limit: number,
): Map<string, number> {
  const plan = new Map<string, number>();
  let excess = index.outputBytes - limit;
  if (excess <= 0) return plan;
  const withOutput = [...index.byId.values()].filter(({ outputBytes }) => outputBytes > 0);
  const finished = withOutput.filter(({ lifecycle }) => isFinished(lifecycle));
  finished.sort((a, b) => (a.keptSince ?? Number.MAX_VALUE) - (b.keptSince ?? Number.MAX_VALUE));
  for (const { sessionId, outputBytes } of finished) {
    plan.set(sessionId, Math.min(excess, outputBytes));
    excess -= outputBytes;
    if (excess <= 0) return plan;
  }
  // Finds the one cap on a log's size that frees the remaining excess.
  const live = withOutput.filter(({ lifecycle }) => !isFinished(lifecycle));
  live.sort((a, b) => b.outputBytes - a.outputBytes);
  let cap = 0;
  for (let count = 1, total = 0; count <= live.length; count++) {
    total += live[count - 1]?.outputBytes ?? 0;
    cap = Math.floor((total - excess) / count);
    if (cap >= (live[count]?.outputBytes ?? 0)) break;
  }
  for (const { sessionId, outputBytes } of live) {
    if (outputBytes > cap) plan.set(sessionId, outputBytes - cap);
  }
  return plan;
}
