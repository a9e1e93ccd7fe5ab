// What a node does from time to time about its own disk: expiry, eviction, the reserve and the blobs.
import { pruneBlobs } from '../store/blobs.js';
import type { NodeParts } from './node-parts.js';
import { evictions, expired } from './retention.js';

const DISK_REVIEW_MS = 1000;
const BLOB_REVIEW_MS = 60_000;

/** Growth is gathered for this long before output is evicted. */
const EVICTION_DELAY_MS = 50;

export class Chores {
  #timers: NodeJS.Timeout[] = [];
  #evictionTimer?: NodeJS.Timeout;

  constructor(private readonly parts: NodeParts) {}

  start(): void {
    const { parts } = this;
    const retentionMs = parts.settings['limits.retention'];
    const expire = (): void => {
      for (const { sessionId } of expired(parts.index, retentionMs)) {
        parts.shardFor(sessionId).calls?.tell('expire', sessionId);
      }
    };
    const onDisk = (chore: () => void) => (): void => {
      try {
        chore();
      } catch (error) {
        parts.log.error({ err: error }, "the state folder's disk can't be checked");
      }
    };
    const reviewDisk = onDisk(() => parts.disk.review());
    reviewDisk();
    this.#timers = [
      setInterval(expire, Math.min(Math.max(retentionMs / 10, 100), 60_000)),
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
      const trims = [...evictions(index, limit)].map(([sessionId, bytes]) =>
        parts.shardFor(sessionId).calls?.ask('trim', sessionId, bytes),
      );
      // The next plan must see what this one freed.
      await Promise.allSettled(trims);
      this.#evictionTimer = undefined;
      // Growth that was reported meanwhile found the timer taken.
      if (index.outputBytes !== planned) this.watchOutput();
    }, EVICTION_DELAY_MS);
  }
}
