// Decides whether a session has finished something that the person has not seen. Every time here
// comes from the services, so the browser's clock does not matter.
import type { SessionFacts } from 'holdfast/browser';

/** Beyond this, the oldest records are dropped, and every result up to their time counts as seen. */
export const RECORDS_KEPT = 2000;

/** `version` grows with each result of a session. `at` is no earlier than that result. */
type Result = [version: number, at: number];

/** A session's end is its last result. */
const FINAL = Number.MAX_SAFE_INTEGER;

export interface Seen {
  /** In a session with no record, results up to this time count as seen. */
  since: number;
  sessions: ReadonlyMap<string, Result>;
}

/** A task's result goes to its parent agent, and a closed session has been dealt with. */
function latestResult(facts: SessionFacts): Result | undefined {
  const { parentId, lifecycle, endedAt, lastActive } = facts;
  if (parentId || lifecycle === 'closed') return undefined;
  if (lifecycle === 'exited' || lifecycle === 'lost') return [FINAL, endedAt ?? lastActive];
  if (facts.kind === 'agent') {
    const hasEnded = !facts.activeTurnId && ['completed', 'failed'].includes(facts.phase);
    return hasEnded ? [facts.admittedAt, lastActive] : undefined;
  }
  const { commandsEnded, activity } = facts;
  return commandsEnded && activity.state === 'prompt' ? [commandsEnded, lastActive] : undefined;
}

export function hasUnseenResult({ since, sessions }: Seen, facts: SessionFacts): boolean {
  const [result, record] = [latestResult(facts), sessions.get(facts.sessionId)];
  if (!result) return false;
  return record ? result[0] > record[0] : result[1] > since;
}

export function withSeen(seen: Seen, shown: readonly SessionFacts[]): Seen {
  const sessions = new Map(seen.sessions);
  for (const facts of shown) {
    const result = latestResult(facts);
    // Another tab may have seen newer facts than these.
    if (result && result[0] > (sessions.get(facts.sessionId)?.[0] ?? 0))
      sessions.set(facts.sessionId, result);
  }
  if (sessions.size <= RECORDS_KEPT) return { since: seen.since, sessions };
  const newestFirst = [...sessions].sort(([, a], [, b]) => b[1] - a[1]);
  return {
    since: Math.max(seen.since, newestFirst[RECORDS_KEPT]?.[1][1] ?? 0),
    sessions: new Map(newestFirst.slice(0, RECORDS_KEPT)),
  };
}

/** On a first visit, nothing that has already finished is news. */
export function seenAtFirstVisit(all: readonly SessionFacts[]): Seen {
  const since = all.reduce((latest, facts) => Math.max(latest, latestResult(facts)?.[1] ?? 0), 0);
  // A live session needs its own record, because `lastActive` also moves without a new result.
  const live = all.filter(({ lifecycle }) => lifecycle === 'running');
  return withSeen({ since, sessions: new Map() }, live);
}

export function parseSeen(json: string | undefined): Seen | undefined {
  try {
    const { since, sessions } = JSON.parse(json ?? '');
    return typeof since === 'number' ? { since, sessions: new Map(sessions) } : undefined;
  } catch {
    // Nothing is stored, or it is damaged. Either way this is a first visit.
    return undefined;
  }
}
