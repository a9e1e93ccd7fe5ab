// A shard's permission to replicate (the epoch and the publish lease), and the catch-up of all its
// sessions whenever that permission returns: at the start, after an outage and after a wipe.
import pLimit from 'p-limit';
import { EXPIRED_DEADLINE, timeLeft, type Deadline } from '../../bus/deadline.js';
import { causeOf } from '../../bus/jetstream.js';
import type { Epoch } from '../../bus/prepare-streams.js';
import { waitAtMost } from '../../system/timers.js';
import type { Resident, ResidentSessions } from './resident-sessions.js';

const CONCURRENT_SESSIONS = 16;

/**
 * A session that keeps emitting events never catches up, so after this long the next one starts
 * too.
 */
const SESSION_WAIT_MS = 1000;

function isCaughtUp(resident: Resident, epoch: Epoch): boolean {
  const { sessions, output } = (resident.session ?? resident).replicatedEpochs ?? {};
  // An agent has no output epoch, and neither has a node that does not replicate output.
  return (
    sessions === epoch.sessions &&
    (!epoch.output || output === undefined || output === epoch.output)
  );
}

export class ShardReplication {
  /** Absent while the shard must not write to JetStream. */
  epoch?: Epoch;
  #publishLease = EXPIRED_DEADLINE;
  /** Starting a new catch-up increments this, which cancels the previous one. */
  #round = 0;

  constructor(
    private readonly sessions: Pick<ResidentSessions, 'all' | 'loaded' | 'find' | 'unloadIfIdle'>,
    /** Called on the first failure in each epoch. */
    private readonly reportFailure: (cause: string) => void,
  ) {}

  get holdsPublishLease(): boolean {
    return timeLeft(this.#publishLease) > 0;
  }

  setEpoch(epoch: Epoch | undefined): void {
    if (epoch?.sessions === this.epoch?.sessions && epoch?.output === this.epoch?.output) return;
    this.epoch = epoch;
    this.#startCatchUp();
  }

  setPublishLease(until: Deadline): void {
    const hadExpired = !this.holdsPublishLease;
    this.#publishLease = until;
    if (hadExpired) this.#startCatchUp();
  }

  /** Stops replication until the main thread has checked JetStream and sent the epoch again. */
  onError(error: unknown): void {
    if (this.epoch !== undefined) this.reportFailure(causeOf(error));
    this.epoch = undefined;
  }

  async catchUpLoaded(isCurrent = (): boolean => true): Promise<void> {
    const { loaded } = this.sessions;
    await pLimit(CONCURRENT_SESSIONS).map([...loaded], async (session) => {
      // A session that was unloaded in the meantime must not write to its journal.
      if (isCurrent() && loaded.has(session))
        await waitAtMost(SESSION_WAIT_MS, session.replicate());
    });
  }

  #startCatchUp(): void {
    const round = ++this.#round;
    const { epoch } = this;
    const isCurrent = (): boolean =>
      round === this.#round && this.epoch === epoch && this.holdsPublishLease;
    if (isCurrent())
      this.#catchUpAll(epoch, isCurrent).catch((error: unknown) => this.onError(error));
  }

  async #catchUpAll(epoch: Epoch | undefined, isCurrent: () => boolean): Promise<void> {
    const { sessions } = this;
    // Loaded sessions go first, since callers may be waiting for their events.
    await this.catchUpLoaded(isCurrent);
    if (!epoch) return;
    // The workers share one iterator, so each session is visited once.
    const residents = sessions.all.values();
    const worker = async (): Promise<void> => {
      for (const resident of residents) {
        if (!isCurrent()) return;
        if (isCaughtUp(resident, epoch)) continue;
        const wasLoaded = resident.session !== undefined;
        await sessions.find(resident.sessionId)?.replicate();
        if (!wasLoaded) sessions.unloadIfIdle(resident.sessionId);
      }
    };
    await Promise.all(Array.from({ length: CONCURRENT_SESSIONS }, worker));
  }
}
