// A shard's connections to keepers. Starts a new keeper when none of the current build has
// capacity.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { relative } from 'node:path';
import type { KeeperCommand, KeeperKind } from '../wire.js';
import { codeOf, HoldfastError } from '../../protocol/errors.js';
import type { Layout } from '../../store/layout.js';
import { readProcessRecord } from '../../store/process-record.js';
import { steadyNow } from '../../system/clock.js';
import { spawnDaemon } from '../../system/daemon.js';
import { isResourceShortage } from '../../system/files.js';
import { entryPoint } from '../../system/installation.js';
import { openFileLimit } from '../../system/open-file-limit.js';
import { waitAtMost } from '../../system/timers.js';
import { KeeperConnection, KeeperDisconnected } from './connection.js';

const START_MS = 20_000;

/** A keeper whose spawn takes longer than this gets no further spawns until it replies. */
const STALL_MS = 3000;

/**
 * An idle keeper may exit just as it is sent a spawn, and one shared with other shards may be full.
 */
const SPAWN_ATTEMPTS = 8;

/** A small heap makes a keeper quick to fork. */
const NODE_FLAGS = ['--max-semi-space-size=2'];

/** The child's PTY or pipes, plus its open output files. */
const DESCRIPTORS_PER_CHILD = { pty: 5, pipes: 8 };
const OWN_DESCRIPTORS = 48;

/** A keeper recreates a missing socket within a second. After this long it is assumed not to. */
const UNREACHABLE_MS = 8000;

/** The keeper is running, but its socket is permanently gone. */
export class KeeperUnreachable extends Error {}

/** The keeper exited before its first spawn. It may have been killed, so another is started. */
class KeeperExitedEarly extends HoldfastError {}

export class KeeperPool {
  readonly #build = createHash('sha256')
    .update(readFileSync(entryPoint('keeper')))
    .digest('hex')
    .slice(0, 16);
  readonly #connections = new Map<string, Promise<KeeperConnection>>();
  /** The keepers that may accept new sessions. */
  readonly #candidates = new Set<KeeperConnection>();
  /** By keeper id: when connecting to its socket first failed. */
  readonly #socketMissingSince = new Map<string, number>();
  readonly #starting = new Map<KeeperKind, Promise<unknown>>();

  constructor(
    private readonly layout: Pick<Layout, 'home' | 'keeperLog' | 'keeperSocket'>,
    private readonly sessionsPerKeeper: number,
    private readonly onDiskFull: () => void,
  ) {}

  /** The state directory. */
  get home(): string {
    return this.layout.home;
  }

  isConnectedTo(keeperId: string): boolean {
    return this.#connections.has(keeperId);
  }

  connect(keeperId: string): Promise<KeeperConnection> {
    const existing = this.#connections.get(keeperId);
    if (existing) return existing;
    let client: KeeperConnection | undefined;
    const forget = (): void => {
      this.#connections.delete(keeperId);
      if (client) this.#candidates.delete(client);
    };
    const connection = KeeperConnection.connect(
      this.layout.keeperSocket(keeperId),
      this.onDiskFull,
      forget,
    ).then(
      (opened) => {
        this.#socketMissingSince.delete(keeperId);
        return opened;
      },
      (error: unknown) => Promise.reject(this.#classifyConnectError(keeperId, error)),
    );
    this.#connections.set(keeperId, connection);
    connection.then((opened) => this.#candidates.add((client = opened)), forget);
    return connection;
  }

  #classifyConnectError(keeperId: string, error: unknown): unknown {
    if (!['ENOENT', 'ECONNREFUSED', 'ENOTSOCK'].includes(codeOf(error) ?? '')) return error;
    const since = this.#socketMissingSince.get(keeperId) ?? steadyNow();
    this.#socketMissingSince.set(keeperId, since);
    return steadyNow() - since > UNREACHABLE_MS ? new KeeperUnreachable() : error;
  }

  #capacity(kind: KeeperKind): number {
    const byDescriptors = Math.floor(
      (openFileLimit() - OWN_DESCRIPTORS) / DESCRIPTORS_PER_CHILD[kind],
    );
    return Math.max(1, Math.min(this.sessionsPerKeeper, byDescriptors));
  }

  /**
   * Spawns a child in a keeper. `listenTo` is called with each keeper that is tried, and with
   * `undefined` when that attempt fails. If a keeper disconnects after claiming the spawn, this
   * resolves, and the process record has the outcome.
   */
  async spawn(
    kind: KeeperKind,
    command: { directory: string } & Omit<
      Extract<KeeperCommand, { type: 'spawn' }>,
      'type' | 'folder'
    >,
    listenTo: (keeper: KeeperConnection | undefined) => void,
  ): Promise<void> {
    const { directory, ...rest } = command;
    const folder = relative(this.layout.home, directory);
    const requestSpawn = async (keeper: KeeperConnection): Promise<void> => {
      listenTo(keeper);
      const stalled = setTimeout(() => this.#candidates.delete(keeper), STALL_MS);
      try {
        await keeper.request({ ...rest, folder, type: 'spawn' }).finally(() => {
          clearTimeout(stalled);
          if (!keeper.closed) this.#candidates.add(keeper);
        });
      } catch (error) {
        // Another shard has filled this keeper.
        if (codeOf(error) === 'keeper_full') this.#candidates.delete(keeper);
        listenTo(undefined);
        throw error;
      }
    };
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#withAvailableKeeper(kind, requestSpawn);
      } catch (error) {
        if (error instanceof KeeperDisconnected && readProcessRecord(directory)) return;
        const isTransient =
          error instanceof KeeperDisconnected ||
          error instanceof KeeperExitedEarly ||
          codeOf(error) === 'keeper_full';
        if (!isTransient || attempt === SPAWN_ATTEMPTS) throw error;
      }
    }
  }

  /**
   * Calls `use` in the same tick as the capacity check, so that no other spawn can take the slot.
   */
  async #withAvailableKeeper<T>(
    kind: KeeperKind,
    use: (keeper: KeeperConnection) => Promise<T>,
  ): Promise<T> {
    for (;;) {
      for (const keeper of this.#candidates) {
        const fits = keeper.hello?.kind === kind && keeper.hello.build === this.#build;
        if (fits && keeper.listeners.size < this.#capacity(kind)) return use(keeper);
      }
      if (!this.#starting.has(kind)) {
        this.#starting.set(
          kind,
          this.#start(kind).finally(() => this.#starting.delete(kind)),
        );
      }
      await this.#starting.get(kind);
    }
  }

  /** Removes the socket of a dead keeper. */
  removeSocket(keeperId: string): void {
    this.#socketMissingSince.delete(keeperId);
    rmSync(this.layout.keeperSocket(keeperId), { force: true });
  }

  async #start(kind: KeeperKind): Promise<void> {
    const id = randomBytes(8).toString('hex');
    const build = this.#build;
    const { home: cwd, keeperLog: log } = this.layout;
    const args = [...NODE_FLAGS, entryPoint('keeper'), id, kind, build, `${this.#capacity(kind)}`];
    const { PATH, HOLDFAST_PLATFORM } = process.env;
    const ready = spawnDaemon(args, { cwd, log, env: { PATH, HOLDFAST_PLATFORM } });
    const firstEvent = await waitAtMost(
      START_MS,
      Promise.race([once(ready, 'data'), once(ready, 'close')]),
    );
    ready.destroy();
    const failure = `A keeper could not be started. See ${log}.`;
    if (!firstEvent) throw new HoldfastError('internal', failure);
    if (!Buffer.isBuffer(firstEvent[0])) throw new KeeperExitedEarly('internal', failure);
    const keeper = await this.connect(id).catch((error: unknown) => {
      throw isResourceShortage(error) ? error : new KeeperExitedEarly('internal', failure);
    });
    keeper.hello ??= { kind, build };
  }
}
