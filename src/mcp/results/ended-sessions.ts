// Builds the "meanwhile" notes, which report the project's sessions that ended since the last call.
import { isFinished } from '../../protocol/lifecycle.js';
import type { Lifecycle, SessionFacts } from '../../protocol/session.js';
import { stateText } from './session-state.js';
import { findSession } from '../project/own-shell.js';
import type { Project } from '../project/project.js';

/** A newly connected client hears about sessions that ended up to this long before. */
const RECENT_MS = 60_000;

/** Limits for the two listings. A session once seen running is tracked to its end regardless. */
const RUNNING_WATCHED = 100;
const ENDED_SEARCHED = 20;

const MAX_NAMED = 5;

async function newlyEnded(project: Project, signal: AbortSignal): Promise<SessionFacts[]> {
  const { client, labels, memory } = project;
  const watched = [...memory.running];
  const list = async (lifecycle: Lifecycle[], limit: number): Promise<SessionFacts[]> =>
    (await client.call('session.list', { labels, lifecycle, limit }, { signal })).sessions;
  const [running, ended] = await Promise.all([
    list(['created', 'running'], RUNNING_WATCHED),
    list(['exited', 'lost'], ENDED_SEARCHED),
  ]);
  const listed = new Set(running.map(({ sessionId }) => sessionId));
  const missing = watched.filter((sessionId) => !listed.has(sessionId));
  const followed = await Promise.all(missing.map((id) => findSession(client, id, signal)));
  signal.throwIfAborted();
  for (const sessionId of missing) memory.running.delete(sessionId);
  for (const sessionId of listed) memory.running.add(sessionId);
  return [
    ...followed.flatMap((session) => session?.facts ?? []),
    ...ended.filter(({ endedAt = 0 }) => endedAt >= memory.createdAt - RECENT_MS),
  ].filter(
    ({ lifecycle, sessionId }) => isFinished(lifecycle) && memory.markEndReported(sessionId),
  );
}

export async function endedNotes(project: Project, signal: AbortSignal): Promise<string[]> {
  // Skips other clients' shells, which are the only sessions in the project shown by id.
  const ended = (await newlyEnded(project, signal)).filter(
    (facts) => project.nameOf(facts) !== facts.sessionId,
  );
  const notes = ended.slice(0, MAX_NAMED).map((facts) => {
    const hint = facts.kind === 'terminal' && facts.unread ? '; read returns its last output' : '';
    return `meanwhile, ${project.nameOf(facts)}: ${stateText(facts)}${hint}`;
  });
  const more = ended.length - notes.length;
  return more > 0 ? [...notes, `${more} more sessions have ended: list shows them`] : notes;
}
