// Brings the copies of all of a shard's sessions level: at its start, after an outage and after a wipe.
import type { Epoch } from '../../bus/prepare-streams.js';
import type { Resident, ResidentSessions } from './resident-sessions.js';

const SESSIONS_AT_ONCE = 16;

function isLevel({ session, copiedIn = {} }: Resident, epoch: Epoch): boolean {
  const { sessions, output } = session?.copiedIn ?? copiedIn;
  return (
    sessions === epoch.sessions && (!epoch.output || (output ?? epoch.output) === epoch.output)
  );
}

/** The loaded sessions first, since somebody may be waiting for their events. */
export async function copyAll(
  sessions: ResidentSessions,
  epoch: Epoch | undefined,
  stillWanted: () => boolean,
): Promise<void> {
  await Promise.all([...sessions.loaded].map((session) => session.copyAll()));
  if (!epoch) return;
  const residents = sessions.all.values();
  const work = async (): Promise<void> => {
    for (const resident of residents) {
      if (!stillWanted()) return;
      if (isLevel(resident, epoch)) continue;
      const wasLoaded = resident.session !== undefined;
      await sessions.find(resident.sessionId)?.copyAll();
      if (!wasLoaded) sessions.unloadIfResting(resident.sessionId);
    }
  };
  await Promise.all(Array.from({ length: SESSIONS_AT_ONCE }, work));
}
