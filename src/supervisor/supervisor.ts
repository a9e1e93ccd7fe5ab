// A node's supervisor: puts the main thread's parts together, and runs the shards under them.
import { availableParallelism, hostname } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { Piscina } from 'piscina';
import { CommandBus } from '../bus/commands.js';
import {
  isAnswering,
  openLastingConnection,
  watchConnection,
  type NatsConnection,
} from '../bus/connection.js';
import { Directory } from '../bus/directory.js';
import { JetStream } from '../bus/jetstream.js';
import { answerMetrics } from '../bus/node-metrics.js';
import type { Settings } from '../config/settings.js';
import type { HoldfastError } from '../protocol/errors.js';
import { NAME_PATTERN, toName } from '../protocol/names.js';
import { syncNow } from '../store/append-file.js';
import { pruneBlobs } from '../store/blobs.js';
import { DiskReserve } from '../store/disk-reserve.js';
import { Layout } from '../store/layout.js';
import { emptyTrash } from '../store/tombstones.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { entryPoint } from '../system/installation.js';
import { createLogger, type Logger } from '../system/logger.js';
import { acquireLock } from '../system/process-lock.js';
import { SupervisionTree } from '../system/supervision-tree.js';
import { Admission } from './admission.js';
import { toProtocolError } from './check-call.js';
import { Graveyard } from './graveyard.js';
import { serveHealth } from './health.js';
import { JetStreamUpkeep } from './jetstream-upkeep.js';
import { SupervisorMetrics } from './metrics.js';
import type { NodeParts } from './node-parts.js';
import { evictions, expired } from './retention.js';
import { Router } from './router.js';
import { SessionIndex } from './session-index.js';
import { shardOf, type IndexEntry, type NodeProcedures } from './shard-contract.js';
import { ShardHandle } from './shard-handle.js';

const DISK_REVIEW_MS = 1000;
const BLOB_REVIEW_MS = 60_000;

/**
 * V8 counts a flood's buffers against a small heap, and collects all of it ten times a second.
 * A higher first limit halves a shard's CPU time in a flood.
 */
const SHARD_HEAP_FLAG = '--initial-old-space-size=64';

/** Growth is gathered for this long before output is evicted. */
const EVICTION_DELAY_MS = 50;

/** The default is stored, since a laptop's host name changes with its network. */
function nodeName(settings: Settings, layout: Layout): string {
  const stored = readIfPresent(layout.nodeName)?.toString().trim() ?? '';
  const node =
    settings.node ?? (NAME_PATTERN.test(stored) ? stored : toName(hostname().split('.')[0] ?? ''));
  if (node !== stored) writeAtomically(layout.nodeName, `${node}\n`);
  return node;
}

class Supervisor implements NodeParts {
  readonly bus: CommandBus;
  readonly jetStream: JetStream;
  readonly directory: Directory;
  readonly disk: DiskReserve;
  readonly index = new SessionIndex();
  readonly graveyard: Graveyard;
  readonly shards: ShardHandle[];
  readonly #admission = new Admission(this);
  readonly #metrics = new SupervisorMetrics(this);
  readonly #upkeep: JetStreamUpkeep;
  readonly #pool: Piscina;
  #serving = false;
  #evictionTimer?: NodeJS.Timeout;

  constructor(
    readonly node: string,
    readonly settings: Settings,
    readonly layout: Layout,
    natsUrl: string,
    private readonly connection: NatsConnection,
    /** A JetStream that hangs stops the connection that wrote to it, so it has its own. */
    copies: NatsConnection,
    private readonly log: Logger,
  ) {
    this.bus = new CommandBus(connection);
    this.jetStream = new JetStream(copies);
    this.directory = new Directory(this.jetStream, node);
    this.disk = new DiskReserve(layout);
    this.graveyard = new Graveyard(layout, this.directory, (error) => this.jetStreamFailed(error));
    this.#upkeep = new JetStreamUpkeep(
      () => this.jetStream.prepare(settings['nats.eventStreamSize']),
      (epoch) => {
        for (const shard of this.shards) shard.calls?.tell('setEpoch', epoch);
        this.graveyard.tend().catch((error: unknown) => this.jetStreamFailed(error));
      },
      log,
    );
    watchConnection(copies, (connected) => connected && this.#upkeep.doubt());
    const count =
      settings['supervisor.shards'] ?? Math.min(Math.ceil(availableParallelism() / 2), 8);
    setFlagsFromString(SHARD_HEAP_FLAG);
    const pool = (this.#pool = new Piscina({
      filename: entryPoint('shard'),
      minThreads: count,
      maxThreads: count,
      // A task that lasts must leave the thread's event loop running.
      atomics: 'disabled',
      resourceLimits: { maxOldGenerationSizeMb: settings['supervisor.shardMemory'] / 2 ** 20 },
    }));
    pool.on('error', (error) => log.error({ err: error }, 'an idle thread failed'));
    this.shards = Array.from({ length: count }, (_, index) => {
      const task = { index, count, node, natsUrl, settings, diskFlag: this.disk.shared };
      const toError = (error: unknown): HoldfastError => this.toError(error);
      return new ShardHandle({ pool, task, procedures: this.#procedures(index), toError, log });
    });
  }

  shardFor(sessionId: string): ShardHandle {
    // The remainder is below the count.
    return this.shards[shardOf(sessionId, this.shards.length)] as ShardHandle;
  }

  jetStreamFailed(error: unknown): void {
    this.#upkeep.doubt(error);
  }

  toError(error: unknown): HoldfastError {
    return toProtocolError(error, this.log, this.disk);
  }

  async run(signal: AbortSignal, onReady: () => void): Promise<void> {
    const healthPort = this.settings['supervisor.healthPort'];
    const health = healthPort ? await serveHealth(healthPort, () => this.#problem()) : undefined;
    const tree = new SupervisionTree([this.shards], this.log);
    const ending = new AbortController();
    signal.addEventListener('abort', () => tree.stop());
    if (signal.aborted) tree.stop();
    const timers = this.#startChores();
    const [started] = await Promise.all([tree.started, this.#upkeep.start(ending.signal)]);
    if (started) {
      await this.#serve();
      onReady();
    }
    const failure = await tree.stopped;
    ending.abort();
    timers.forEach(clearInterval);
    health?.close();
    await Promise.all([this.#pool.destroy(), syncNow()]);
    if (failure) throw new Error(failure);
  }

  async #serve(): Promise<void> {
    const router = new Router(this, this.#admission);
    this.bus.listenAsNode(this.node, (request) => void router.take(request));
    this.bus.listenAsAdmin((request) => void router.take(request));
    answerMetrics(this.connection, () => this.#metrics.snapshot());
    this.#serving = true;
    this.#announceResumed();
    watchConnection(this.connection, (connected) => {
      if (!connected) return this.log.warn('NATS is away');
      this.log.info('NATS is back');
      this.#announceResumed();
    });
    await this.bus.flush();
    this.log.info({ node: this.node, sessions: this.index.live }, 'the supervisor is ready');
  }

  async #problem(): Promise<string | undefined> {
    if (!(await isAnswering(this.connection))) return 'NATS is away';
    return this.#serving && this.shards.every(({ calls }) => calls)
      ? undefined
      : 'a shard is starting';
  }

  #announceResumed(): void {
    for (const owner of this.index.owners) this.bus.announceResumed(owner);
  }

  #startChores(): NodeJS.Timeout[] {
    const retentionMs = this.settings['limits.retention'];
    const expire = (): void => {
      for (const { sessionId } of expired(this.index, retentionMs)) {
        this.shardFor(sessionId).calls?.tell('expire', sessionId);
      }
    };
    const onDisk = (chore: () => void) => (): void => {
      try {
        chore();
      } catch (error) {
        this.log.error({ err: error }, "the state folder's disk can't be checked");
      }
    };
    const reviewDisk = onDisk(() => this.disk.review());
    reviewDisk();
    return [
      setInterval(expire, Math.min(Math.max(retentionMs / 10, 100), 60_000)),
      setInterval(reviewDisk, DISK_REVIEW_MS),
      setInterval(
        onDisk(() => pruneBlobs(this.layout)),
        BLOB_REVIEW_MS,
      ),
    ];
  }

  #procedures(shardIndex: number): NodeProcedures {
    return {
      ready: (entries) => this.#shardReady(shardIndex, entries),
      changed: (entry) => {
        this.index.put(entry);
        this.#watchOutput();
      },
      erased: async (sessionId, tombstone) => {
        this.index.remove(sessionId);
        if (tombstone) await this.graveyard.add(tombstone);
      },
      copyFailed: (cause) => this.jetStreamFailed(cause),
    };
  }

  #shardReady(shardIndex: number, entries: IndexEntry[]): void {
    const shard = this.shards[shardIndex];
    this.#metrics.shardStarts.inc();
    const kept = new Set([...entries.map(({ sessionId }) => sessionId), ...this.#admission.unsent]);
    for (const sessionId of this.index.byId.keys()) {
      if (this.shardFor(sessionId) === shard && !kept.has(sessionId)) this.index.remove(sessionId);
    }
    for (const entry of entries.sort((a, b) => a.createdAt - b.createdAt)) this.index.put(entry);
    if (this.#upkeep.epoch !== undefined) shard?.calls?.tell('setEpoch', this.#upkeep.epoch);
    this.#watchOutput();
    if (!this.#serving) return;
    this.graveyard.load();
    this.#announceResumed();
  }

  #watchOutput(): void {
    const limit = this.settings['limits.nodeOutput'];
    if (this.#evictionTimer || this.index.outputBytes <= limit) return;
    this.#evictionTimer = setTimeout(async () => {
      const planned = this.index.outputBytes;
      const trims = [...evictions(this.index, limit)].map(([sessionId, bytes]) =>
        this.shardFor(sessionId).calls?.ask('trim', sessionId, bytes),
      );
      // The next plan must see what this one freed.
      await Promise.allSettled(trims);
      this.#evictionTimer = undefined;
      // Growth that was reported meanwhile found the timer taken.
      if (this.index.outputBytes !== planned) this.#watchOutput();
    }, EVICTION_DELAY_MS);
  }
}

/** Runs until `signal` is aborted, and leaves every session running. Throws if it can't go on. */
export async function runSupervisor(
  settings: Settings,
  natsUrl: string,
  signal: AbortSignal,
  onReady: () => void,
): Promise<void> {
  const layout = new Layout(settings.home);
  layout.create();
  const disk = new DiskReserve(layout);
  const lock = disk.spend(() => acquireLock(layout.supervisorLock));
  if ('holder' in lock) {
    throw new Error(`A supervisor (pid ${lock.holder.pid}) already runs in ${layout.home}.`);
  }
  try {
    await emptyTrash(layout);
    const node = nodeName(settings, layout);
    const log = createLogger('supervisor', settings.logLevel);
    const connections: NatsConnection[] = [];
    const open = async (use: string): Promise<NatsConnection> => {
      const name = `holdfast ${node} ${use}`;
      const connection = await openLastingConnection(natsUrl, name, {
        waitForServer: false,
        login: settings,
      });
      connections.push(connection);
      return connection;
    };
    try {
      const [commands, copies] = [await open('commands'), await open('copies')];
      await new Supervisor(node, settings, layout, natsUrl, commands, copies, log).run(
        signal,
        onReady,
      );
    } finally {
      await Promise.all(connections.map((connection) => connection.close()));
    }
  } finally {
    lock.release();
  }
}
