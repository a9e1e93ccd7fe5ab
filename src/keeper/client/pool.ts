// The keepers that a shard talks to. It starts another when none of this build has room.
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

/** Other starts must not queue up behind a keeper that takes longer than this over a spawn. */
const STALL_MS = 3000;

/** An idle keeper may end just as it is given a child, and one that is shared may be full. */
const SPAWN_ATTEMPTS = 8;

/** A small heap makes a keeper quick to fork. */
const NODE_FLAGS = ['--max-semi-space-size=2'];

/** A child's pipes or terminal, and the files of its output while it prints. */
const DESCRIPTORS_PER_CHILD = { pty: 5, pipes: 8 };
const OWN_DESCRIPTORS = 48;

/** A keeper makes a missing socket again within a second. One that has not after this long never will. */
const UNREACHABLE_MS = 8000;

/** A keeper lives, but its socket is gone for good. */
export class KeeperUnreachable extends Error {}

/** A keeper ended before it had a child. It may have been killed, so another is tried. */
class KeeperEndedEarly extends HoldfastError {}

export class KeeperPool {
  readonly #build = createHash('sha256')
    .update(readFileSync(entryPoint('keeper')))
    .digest('hex')
    .slice(0, 16);
  readonly #connections = new Map<string, Promise<KeeperConnection>>();
  /** Those that may take new sessions. */
  readonly #candidates = new Set<KeeperConnection>();
  /** Since when each keeper's socket has been missing or dead. */
  readonly #socketless = new Map<string, number>();
  readonly #starting = new Map<KeeperKind, Promise<unknown>>();

  constructor(
    private readonly layout: Layout,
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
      (opened) => (this.#socketless.delete(keeperId), opened),
      (error: unknown) => Promise.reject(this.#judge(keeperId, error)),
    );
    this.#connections.set(keeperId, connection);
    connection.then((opened) => this.#candidates.add((client = opened)), forget);
    return connection;
  }

  #judge(keeperId: string, error: unknown): unknown {
    if (!['ENOENT', 'ECONNREFUSED', 'ENOTSOCK'].includes(codeOf(error) ?? '')) return error;
    const since = this.#socketless.get(keeperId) ?? steadyNow();
    this.#socketless.set(keeperId, since);
    return steadyNow() - since > UNREACHABLE_MS ? new KeeperUnreachable() : error;
  }

  #capacity(kind: KeeperKind): number {
    const room = Math.floor((openFileLimit() - OWN_DESCRIPTORS) / DESCRIPTORS_PER_CHILD[kind]);
    return Math.max(1, Math.min(this.sessionsPerKeeper, room));
  }

  /**
   * Has a keeper spawn a child. `listenTo` hears of each keeper that is tried, and of each that did not
   * answer with a child. If the last had claimed the spawn, its record tells the rest.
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
    const ask = async (keeper: KeeperConnection): Promise<void> => {
      listenTo(keeper);
      const stalled = setTimeout(() => this.#candidates.delete(keeper), STALL_MS);
      try {
        await keeper.request({ ...rest, folder, type: 'spawn' }).finally(() => {
          clearTimeout(stalled);
          if (!keeper.closed) this.#candidates.add(keeper);
        });
      } catch (error) {
        // Another shard uses it too.
        if (codeOf(error) === 'keeper_full') this.#candidates.delete(keeper);
        listenTo(undefined);
        throw error;
      }
    };
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#withRoom(kind, ask);
      } catch (error) {
        if (error instanceof KeeperDisconnected && readProcessRecord(directory)) return;
        const passing =
          error instanceof KeeperDisconnected ||
          error instanceof KeeperEndedEarly ||
          codeOf(error) === 'keeper_full';
        if (!passing || attempt === SPAWN_ATTEMPTS) throw error;
      }
    }
  }

  /** Hands a keeper with room to `use`, in the same turn, so that the room is still there. */
  async #withRoom<T>(kind: KeeperKind, use: (keeper: KeeperConnection) => Promise<T>): Promise<T> {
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

  /** Clears away the socket of a keeper that has died. */
  removeSocket(keeperId: string): void {
    this.#socketless.delete(keeperId);
    rmSync(this.layout.keeperSocket(keeperId), { force: true });
  }

  async #start(kind: KeeperKind): Promise<void> {
    const id = randomBytes(8).toString('hex');
    const build = this.#build;
    const { home: cwd, keeperLog: log } = this.layout;
    const args = [...NODE_FLAGS, entryPoint('keeper'), id, kind, build, `${this.#capacity(kind)}`];
    const { PATH, HOLDFAST_PLATFORM } = process.env;
    const ready = spawnDaemon(args, { cwd, log, env: { PATH, HOLDFAST_PLATFORM } });
    const spoke = await waitAtMost(
      START_MS,
      Promise.race([once(ready, 'data'), once(ready, 'close')]),
    );
    ready.destroy();
    const failure = `A keeper could not be started. See ${log}.`;
    if (!spoke) throw new HoldfastError('internal', failure);
    if (!Buffer.isBuffer(spoke[0])) throw new KeeperEndedEarly('internal', failure);
    const keeper = await this.connect(id).catch((error: unknown) => {
      throw isResourceShortage(error) ? error : new KeeperEndedEarly('internal', failure);
    });
    keeper.hello ??= { kind, build };
  }
}
