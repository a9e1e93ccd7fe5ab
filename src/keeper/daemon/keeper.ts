// The core of a keeper: accepts connections from shards, and dispatches their commands to children.
import { statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { messageOf } from '../../protocol/errors.js';
import { ProcessWriter } from '../../store/process-writer.js';
import { isDiskFull, isResourceShortage } from '../../system/files.js';
import { killAbandonedProcesses } from './kill-abandoned.js';
import { DiskBackpressure } from './disk-backpressure.js';
import { ManagedChild } from './managed-child.js';
import { peek } from './peek.js';
import { ShardConnection } from './shard-connection.js';
import { closePipes, makePipes, type StandardPipes } from './make-pipes.js';
import { spawnWithPipes } from './spawn-with-pipes.js';
import { spawnWithPty } from './spawn-with-pty.js';
import { canSpawnTasks, requireDescriptors } from './resource-checks.js';
import {
  receiveFrames,
  KeeperRejection,
  type KeeperReply,
  type ChildReport,
  type KeeperKind,
  type KeeperRequest,
} from '../wire.js';

/** An empty keeper stays this long while a supervisor is connected, so the next spawn is quick. */
const LINGER_MS = 10_000;

/** Session directories are scanned on every third check. Missing twice in a row means deleted. */
const CHECKS_PER_SCAN = 3;

interface KeeperOptions {
  id: string;
  kind: KeeperKind;
  build: string;
  capacity: number;
}

function rejectionOf(error: unknown): KeeperReply['refusal'] {
  if (error instanceof KeeperRejection) return { code: error.code, message: error.message };
  const code = isDiskFull(error)
    ? 'storage_full'
    : isResourceShortage(error)
      ? 'shortage'
      : 'spawn_failed';
  return { code, message: messageOf(error) };
}

function withUmask<T>(umask: number | undefined, spawn: () => T): T {
  if (umask === undefined) return spawn();
  const previous = process.umask(umask);
  try {
    return spawn();
  } finally {
    process.umask(previous);
  }
}

export class Keeper {
  readonly #children = new Map<string, ManagedChild>();
  /** Each child's session directory. The entry is removed once the child is found abandoned. */
  readonly #directories = new Map<string, { path: string; missing: boolean }>();
  readonly #shards = new Set<ShardConnection>();
  readonly #disk = new DiskBackpressure(() => {
    for (const shard of this.#shards) shard.notify({ type: 'disk_full' });
  });
  /** The number of spawns and kills in progress. */
  #pendingTasks = 0;
  #checks = 0;
  #idleTimer: NodeJS.Timeout;

  constructor(
    private readonly options: KeeperOptions,
    private readonly onIdle: () => void,
  ) {
    this.#idleTimer = setTimeout(onIdle, LINGER_MS);
  }

  accept(socket: Socket): void {
    const shard = new ShardConnection(socket);
    const { kind, build } = this.options;
    this.#shards.add(shard);
    shard.send({ kind, build });
    if (this.#disk.full) shard.notify({ type: 'disk_full' });
    receiveFrames<KeeperRequest>(socket, (request) => void this.#handle(shard, request));
    // A supervisor may die at any time. The `close` event follows, and cleans up.
    socket.on('error', () => {});
    socket.on('close', () => {
      this.#shards.delete(shard);
      for (const child of this.#children.values())
        if (child.shard === shard) child.shard = undefined;
      this.#scheduleIdleExit();
    });
  }

  /** Kills the children whose session directories have been deleted. Call this periodically. */
  killAbandoned(): void {
    if (++this.#checks % CHECKS_PER_SCAN !== 0) return;
    for (const [session, directory] of this.#directories) {
      const wasMissing = directory.missing;
      directory.missing = !statSync(directory.path, { throwIfNoEntry: false });
      const child = this.#children.get(session);
      if (!wasMissing || !directory.missing || !child) continue;
      this.#directories.delete(session);
      this.#pendingTasks++;
      void killAbandonedProcesses(session, child.report().pid).finally(() => {
        this.#pendingTasks--;
        this.#scheduleIdleExit();
      });
    }
  }

  async #handle(shard: ShardConnection, request: KeeperRequest): Promise<void> {
    const reply: KeeperReply = { type: 'answer', id: request.id };
    try {
      if (request.type !== 'spawn') Object.assign(reply, this.#execute(shard, request));
      else reply.child = await this.#spawn(shard, request);
    } catch (error) {
      reply.refusal = rejectionOf(error);
    }
    shard.send(reply);
  }

  #execute(
    shard: ShardConnection,
    request: Exclude<KeeperRequest, { type: 'spawn' }>,
  ): Pick<KeeperReply, 'child' | 'peeked' | 'paused' | 'env' | 'shellReports'> | undefined {
    const child = this.#children.get(request.session);
    if (!child) throw new KeeperRejection('not_running');
    if (request.type === 'attach') child.shard = shard;
    // Fencing: commands buffered from a dead shard must not run after its successor has attached.
    if (child.shard !== shard) throw new KeeperRejection('not_attached');
    switch (request.type) {
      case 'attach':
        return { child: child.report() };
      case 'resize':
        child.resize(request);
        return { child: child.report() };
      case 'peek':
        return {
          peeked: {
            contents: request.peeks.map(peek),
            queued: child.queuedInput,
            paused: child.outputPaused,
          },
        };
      case 'environment':
        return { env: child.env, shellReports: child.shellReports };
      case 'flush':
        child.flush();
        return { paused: child.outputPaused };
      case 'reply':
        return void child.reply(request);
      case 'hold':
        return void child.hold(request);
      case 'write':
        return void child.write(request);
      case 'pipe':
        return void child.pipe(request);
      case 'feed':
        return void child.feed(request);
      case 'signal':
        return void child.signal(request);
      default:
        throw new KeeperRejection('unknown_request');
    }
  }

  async #spawn(
    shard: ShardConnection,
    request: Extract<KeeperRequest, { type: 'spawn' }>,
  ): Promise<ChildReport> {
    const { id, kind, capacity } = this.options;
    const { session, folder: directory, program } = request;
    if (this.#children.size + this.#pendingTasks >= capacity)
      throw new KeeperRejection('keeper_full');
    if (kind === 'pty' && !canSpawnTasks()) throw new KeeperRejection('task_limit');
    this.#pendingTasks++;
    clearTimeout(this.#idleTimer);
    let pipes: StandardPipes | undefined;
    try {
      if (kind === 'pipes') pipes = await makePipes(directory);
      requireDescriptors();
      // No `await` from here on, so that a shard that sees the claim can always attach to the
      // child.
      const record = ProcessWriter.claim(directory, id);
      if (!record) throw new KeeperRejection('already_spawned');
      const child = new ManagedChild(
        request,
        (onExit) =>
          withUmask(program.umask, () =>
            pipes ? spawnWithPipes(program, pipes, onExit) : spawnWithPty(program, onExit),
          ),
        record,
        this.#disk,
        () => {
          this.#children.delete(session);
          this.#directories.delete(session);
          this.#scheduleIdleExit();
        },
      );
      child.shard = shard;
      this.#children.set(session, child);
      this.#directories.set(session, {
        path: directory.replace(/\/runs\/\d+$/, ''),
        missing: false,
      });
      return child.report();
    } catch (error) {
      if (pipes) closePipes(pipes);
      throw error;
    } finally {
      this.#pendingTasks--;
      this.#scheduleIdleExit();
    }
  }

  #scheduleIdleExit(): void {
    clearTimeout(this.#idleTimer);
    if (this.#children.size + this.#pendingTasks > 0) return;
    this.#idleTimer = setTimeout(this.onIdle, this.#shards.size > 0 ? LINGER_MS : 0);
  }
}
