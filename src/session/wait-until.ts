// Waits for the first of a call's conditions. Output and transitions wake it; nothing polls.
import type { Call } from '../protocol/methods.js';
import type { Condition, Outcome } from '../protocol/terminal-methods.js';
import { nextTurn, TURN_MS } from '../system/turns.js';
import { OutputSearch, type Match } from '../terminal/output-search.js';
import { compilePattern } from '../terminal/pattern.js';
import type { Session } from './session.js';

/** What was printed before a wait's timeout is still searched, for up to this long after it. */
const BACKLOG_GRACE_MS = 1000;

/** A search keeps nothing of a slice, so all of them share this. */
const slice = Buffer.allocUnsafeSlow(16 << 10);

type Found = Match & { index: number };

export interface Wait {
  until: Condition[];
  from: number;
  timeoutMs: number;
  signal: AbortSignal | undefined;
}

/** A bad expression is refused before the start or the write that it goes with. */
export function checkPatterns({ params }: Call): void {
  for (const condition of ('until' in params && params.until) || []) {
    if (condition.kind === 'match' && condition.regex) compilePattern(condition.pattern, true);
  }
}

function endOutcome({ actor }: Session): Outcome {
  const { exitCode, signal, lostReason } = actor.context;
  if (lostReason) return { kind: 'lost' };
  return signal === undefined ? { kind: 'exited', exitCode } : { kind: 'signal', signal };
}

/** Searches on for a turn's time, for every pattern. The match that ends first wins. */
function searchOn({ output }: Session, searches: Map<number, OutputSearch>): Found | undefined {
  const [leader] = searches.values();
  const until = performance.now() + TURN_MS;
  let first: Found | undefined;
  while (leader && !first && leader.cursor < output.scanned && performance.now() < until) {
    const length = Math.min(slice.length, output.scanned - leader.cursor);
    const { start, data } = output.logs.stdout.read(leader.cursor, length, slice);
    for (const [index, search] of searches) {
      const found = search.push(data, start);
      if (found && found.cursor < (first?.cursor ?? Infinity)) first = { index, ...found };
    }
  }
  return first;
}

export async function waitUntil(session: Session, wait: Wait): Promise<Outcome> {
  const { until, from, signal } = wait;
  const { output, host } = session;
  const deadline = Date.now() + wait.timeoutMs;
  const searches = new Map<number, OutputSearch>();
  for (const [index, condition] of until.entries()) {
    if (condition.kind !== 'match') continue;
    const pattern = compilePattern(condition.pattern, condition.regex ?? false);
    searches.set(index, new OutputSearch(pattern, output.echoes, from));
  }
  const [search] = searches.values();
  const searchedTo = (): number => search?.cursor ?? Infinity;
  const resumeFrom = (): number =>
    search ? Math.min(...[...searches.values()].map((each) => each.resumeFrom)) : from;
  const quiet = until
    .map((each, index) => ({ index, ms: each.kind === 'quiet' ? each.durationMs : Infinity }))
    .reduce((shortest, each) => (each.ms < shortest.ms ? each : shortest));
  const started = until.some(({ kind }) => kind === 'started');
  const wakeOn = search ? session.changed : session.transitioned;

  for (;;) {
    // A little output is searched at once. More waits for a turn, behind other sessions' work.
    if (output.scanned - searchedTo() > slice.length) await nextTurn();
    if (signal?.aborted) return { kind: 'cancelled' };
    if (searchedTo() < output.scanned) {
      const found = host.onBehalfOf(session.id, () => searchOn(session, searches));
      if (found) return { kind: 'condition_met', ...found };
    }
    const now = Date.now();
    const behind = searchedTo() < output.logs.stdout.end;
    const quietAt = session.lastActive + quiet.ms;
    if (started && session.actor.context.pid !== undefined) return { kind: 'started' };
    if (!behind && session.finished) return endOutcome(session);
    if (!behind && now >= quietAt) return { kind: 'condition_met', index: quiet.index };
    if (now >= deadline + (behind ? BACKLOG_GRACE_MS : 0))
      return { kind: 'timeout', from: resumeFrom() };
    if (searchedTo() < output.scanned) continue;
    await wakeOn.next(behind ? BACKLOG_GRACE_MS : Math.min(deadline, quietAt) - now, signal);
  }
}
