// What a node does from time to time about its own disk: expiry, eviction, the reserve and the blobs.
import pLimit from 'p-limit';
import { pruneBlobs } from '../../store/blobs.js';
import type { NodeParts } from '../node-parts.js';
import { planEvictions, expiredSessions } from './retention.js';

const DISK_REVIEW_MS = 1000;
const BLOB_REVIEW_MS = 60_000;

/** Growth is gathered for this long before output is evicted. */
const EVICTION_DELAY_MS = 50;

/** A plan looks at every session, so the next waits this many times as long as the last one took. */
const REST_PER_PLAN = 20;

/** Each loads a session, and an expiry purges JetStream too. Callers wait behind no more than these. */
const EXPIRIES_AT_ONCE = 2;
const TRIMS_AT_ONCE = 8;

export class Chores {
  #timers: NodeJS.Timeout[] = [];
  #evictionTimer?: NodeJS.Timeout;
  #evictionDelayMs = EVICTION_DELAY_MS;
  #expiring = false;

  constructor(private readonly parts: NodeParts) {}

  start(): void {
    const { parts } = this;
    const retentionMs = parts.settings['limits.retention'];
    const onDisk = (chore: () => void) => (): void => {
      try {
        chore();
      } catch (error) {
        parts.log.error({ err: error }, "the state directory's disk can't be checked");
      }
    };
    const reviewDisk = onDisk(() => parts.disk.reconcile());
    reviewDisk();
    this.#timers = [
      setInterval(() => void this.#expire(), Math.min(Math.max(retentionMs / 10, 100), 60_000)),
      setInterval(reviewDisk, DISK_REVIEW_MS),
      setInterval(
        onDisk(() => pruneBlobs(parts.layout)),
        BLOB_REVIEW_MS,
      ),
    ];
  }

  stop(): void {
    this.#timers.forEach(clearInterval);
  }

  watchOutput(): void {
    const { parts } = this;
    const { index } = parts;
    const limit = parts.settings['limits.nodeOutput'];
    if (this.#evictionTimer || index.outputBytes <= limit) return;
    this.#evictionTimer = setTimeout(async () => {
      const planned = index.outputBytes;
      const startedAt = performance.now();
      const plan = planEvictions(index, limit);
      const restMs = REST_PER_PLAN * (performance.now() - startedAt);
      this.#evictionDelayMs = Math.max(EVICTION_DELAY_MS, restMs);
      // The next plan must see what this one freed. It also makes up for a trim that fails.
      await pLimit(TRIMS_AT_ONCE).map(plan, ([sessionId, bytes]) =>
        parts
          .shardFor(sessionId)
          .calls?.ask('trim', sessionId, bytes)
          .catch(() => {}),
      );
      this.#evictionTimer = undefined;
      // Growth that was reported meanwhile found the timer taken.
      if (index.outputBytes !== planned) this.watchOutput();
    }, this.#evictionDelayMs);
  }

  async #expire(): Promise<void> {
    if (this.#expiring) return;
    this.#expiring = true;
    const { parts } = this;
    const due = expiredSessions(parts.index, parts.settings['limits.retention']);
    // The shard logs a failure, and the next round tries again.
    await pLimit(EXPIRIES_AT_ONCE).map(due, ({ sessionId }) =>
      parts
        .shardFor(sessionId)
        .calls?.ask('expire', sessionId)
        .catch(() => {}),
    );
    this.#expiring = false;
  }
}
