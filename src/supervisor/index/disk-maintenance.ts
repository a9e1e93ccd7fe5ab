// The node's background work on its disk: expires sessions, evicts output, checks free space,
// prunes blobs.
import pLimit from 'p-limit';
import type { Settings } from '../../config/settings.js';
import { pruneBlobs } from '../../store/blobs.js';
import type { DiskReserve } from '../../store/disk-reserve.js';
import type { Layout } from '../../store/layout.js';
import type { Logger } from '../../system/logger.js';
import { expiredSessions, planEvictions } from './retention.js';
import type { SessionIndex } from './session-index.js';

const DISK_CHECK_MS = 1000;
const BLOB_PRUNE_MS = 60_000;

/** Output growth is batched for at least this long before an eviction. */
const MIN_EVICTION_DELAY_MS = 50;

/**
 * Planning an eviction scans every session, so the next one waits this multiple of the time it
 * took.
 */
const DELAY_PER_PLANNING_MS = 20;

/**
 * Each loads a session, and an expiry also purges JetStream. Callers' requests queue behind them.
 */
const CONCURRENT_EXPIRIES = 2;
const CONCURRENT_TRIMS = 8;

interface DiskMaintenanceDeps {
  settings: Pick<Settings, 'limits.retention' | 'limits.nodeOutput'>;
  layout: Layout;
  disk: Pick<DiskReserve, 'reconcile'>;
  index: Pick<SessionIndex, 'byId' | 'outputBytes'>;
  /** Both are best effort, and never reject. */
  shards: {
    trim(sessionId: string, bytes: number): Promise<void>;
    expire(sessionId: string): Promise<void>;
  };
  log: Logger;
}

export class DiskMaintenance {
  #timers: NodeJS.Timeout[] = [];
  #evictionTimer?: NodeJS.Timeout;
  #evictionDelayMs = MIN_EVICTION_DELAY_MS;
  #expiring = false;

  constructor(private readonly deps: DiskMaintenanceDeps) {}

  start(): void {
    const { settings, disk, layout, log } = this.deps;
    const loggingErrors = (task: () => void) => (): void => {
      try {
        task();
      } catch (error) {
        log.error({ err: error }, "could not check the state directory's disk");
      }
    };
    const checkDisk = loggingErrors(() => disk.reconcile());
    const prune = loggingErrors(() => pruneBlobs(layout));
    const expiryIntervalMs = Math.min(Math.max(settings['limits.retention'] / 10, 100), 60_000);
    checkDisk();
    this.#timers = [
      setInterval(() => void this.#expireSessions(), expiryIntervalMs),
      setInterval(checkDisk, DISK_CHECK_MS),
      setInterval(prune, BLOB_PRUNE_MS),
    ];
  }

  stop(): void {
    this.#timers.forEach(clearInterval);
  }

  /** Schedules an eviction if the node stores more output than its limit. */
  enforceOutputLimit(): void {
    const { index, settings } = this.deps;
    if (this.#evictionTimer || index.outputBytes <= settings['limits.nodeOutput']) return;
    this.#evictionTimer = setTimeout(() => void this.#evictOutput(), this.#evictionDelayMs);
  }

  async #evictOutput(): Promise<void> {
    const { index, settings, shards } = this.deps;
    const bytesBefore = index.outputBytes;
    const startedAt = performance.now();
    const plan = planEvictions(index, settings['limits.nodeOutput']);
    const delayMs = DELAY_PER_PLANNING_MS * (performance.now() - startedAt);
    this.#evictionDelayMs = Math.max(MIN_EVICTION_DELAY_MS, delayMs);
    // The timer stays set until the trims finish, since the next plan must see what they freed.
    await pLimit(CONCURRENT_TRIMS).map(plan, ([sessionId, bytes]) => shards.trim(sessionId, bytes));
    this.#evictionTimer = undefined;
    // Growth that was reported in the meantime scheduled nothing.
    if (index.outputBytes !== bytesBefore) this.enforceOutputLimit();
  }

  async #expireSessions(): Promise<void> {
    if (this.#expiring) return;
    this.#expiring = true;
    const { index, settings, shards } = this.deps;
    const expired = expiredSessions(index, settings['limits.retention']);
    await pLimit(CONCURRENT_EXPIRIES).map(expired, ({ sessionId }) => shards.expire(sessionId));
    this.#expiring = false;
  }
}
