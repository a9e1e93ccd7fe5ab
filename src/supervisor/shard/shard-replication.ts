// Brings the copies of all of a shard's sessions level: at its start, after an outage and after a wipe.
import pLimit from 'p-limit';
import type { Epoch } from '../../bus/prepare-streams.js';
import { waitAtMost } from '../../system/timers.js';
import type { Resident, ResidentSessions } from './resident-sessions.js';

const SESSIONS_AT_ONCE = 16;

/** A session that streams events is never level, so after this long the next one begins beside it. */
const TURN_MS = 1000;

function isLevel({ session, copiedIn = {} }: Resident, epoch: Epoch): boolean {
  const { sessions, output } = session?.replicatedEpochs ?? copiedIn;
  return (
    sessions === epoch.sessions && (!epoch.output || (output ?? epoch.output) === epoch.output)
  );
}

export async function copyLoaded(
  sessions: ResidentSessions,
  stillWanted = (): boolean => true,
): Promise<void> {
  await pLimit(SESSIONS_AT_ONCE).map([...sessions.loaded], async (session) => {
    // One that was unloaded meanwhile must not write to its journal any more.
    if (stillWanted() && sessions.loaded.has(session))
      await waitAtMost(TURN_MS, session.replicate());
  });
}

/** The loaded sessions first, since somebody may be waiting for their events. */
export async function copyAll(
  sessions: ResidentSessions,
  epoch: Epoch | undefined,
  stillWanted: () => boolean,
): Promise<void> {
  await copyLoaded(sessions, stillWanted);
  if (!epoch) return;
  const residents = sessions.all.values();
  const work = async (): Promise<void> => {
    for (const resident of residents) {
      if (!stillWanted()) return;
      if (isLevel(resident, epoch)) continue;
      const wasLoaded = resident.session !== undefined;
      await sessions.find(resident.sessionId)?.replicate();
      if (!wasLoaded) sessions.unloadIfIdle(resident.sessionId);
    }
  };
  await Promise.all(Array.from({ length: SESSIONS_AT_ONCE }, work));
}
