// A keeper's children and connections, and the commands that pass between them.
import { statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { isDiskFull, isShortage, messageOf, ProcessWriter } from '../../store/log-writer.js';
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

/** An empty keeper stays this long for a connected supervisor, so that the next start is quick. */
const LINGER_MS = 10_000;

/** Each session's directory is looked for at every so-manieth check. One that is missing twice is gone. */
const CHECKS_PER_LOOK = 3;

interface KeeperOptions {
  id: string;
  kind: KeeperKind;
  build: string;
  capacity: number;
}

function refusalOf(error: unknown): KeeperReply['refusal'] {
  if (error instanceof KeeperRejection) return { code: error.code, message: error.message };
  const code = isDiskFull(error) ? 'storage_full' : isShortage(error) ? 'shortage' : 'spawn_failed';
  return { code, message: messageOf(error) };
}

function withUmask<T>(umask: number | undefined, spawn: () => T): T {
  if (umask === undefined) return spawn();
  const own = process.umask(umask);
  try {
    return spawn();
  } finally {
    process.umask(own);
  }
}

export class Keeper {
  readonly #children = new Map<string, ManagedChild>();
  /** The directories of the children's sessions, until a child is being ended for the loss of its own. */
  readonly #directories = new Map<string, { path: string; missing: boolean }>();
  readonly #peers = new Set<ShardConnection>();
  readonly #gate = new DiskBackpressure(() => {
    for (const peer of this.#peers) peer.notify({ type: 'disk_full' });
  });
  /** Spawns, and the ending of abandoned children. */
  #busy = 0;
  #checks = 0;
  #idleTimer: NodeJS.Timeout;

  constructor(
    private readonly options: KeeperOptions,
    private readonly onIdle: () => void,
  ) {
    this.#idleTimer = setTimeout(onIdle, LINGER_MS);
  }

  accept(socket: Socket): void {
    const peer = new ShardConnection(socket);
    const { kind, build } = this.options;
    this.#peers.add(peer);
    peer.send({ kind, build });
    if (this.#gate.full) peer.notify({ type: 'disk_full' });
    receiveFrames<KeeperRequest>(socket, (request) => void this.#answer(peer, request));
    // A supervisor may die at any time; `close` follows.
    socket.on('error', () => {});
    socket.on('close', () => {
      this.#peers.delete(peer);
      for (const child of this.#children.values()) if (child.peer === peer) child.peer = undefined;
      this.#watchIdleness();
    });
  }

  endAbandoned(): void {
    if (++this.#checks % CHECKS_PER_LOOK !== 0) return;
    for (const [session, directory] of this.#directories) {
      const wasMissing = directory.missing;
      directory.missing = !statSync(directory.path, { throwIfNoEntry: false });
      const child = this.#children.get(session);
      if (!wasMissing || !directory.missing || !child) continue;
      this.#directories.delete(session);
      this.#busy++;
      void killAbandonedProcesses(session, child.report().pid).finally(() => {
        this.#busy--;
        this.#watchIdleness();
      });
    }
  }

  async #answer(peer: ShardConnection, request: KeeperRequest): Promise<void> {
    const answer: KeeperReply = { type: 'answer', id: request.id };
    try {
      if (request.type !== 'spawn') Object.assign(answer, this.#carryOut(peer, request));
      else answer.child = await this.#spawn(peer, request);
    } catch (error) {
      answer.refusal = refusalOf(error);
    }
    peer.send(answer);
  }

  #carryOut(
    peer: ShardConnection,
    request: Exclude<KeeperRequest, { type: 'spawn' }>,
  ): Pick<KeeperReply, 'child' | 'peeked' | 'paused' | 'env' | 'shellReports'> | undefined {
    const child = this.#children.get(request.session);
    if (!child) throw new KeeperRejection('not_running');
    if (request.type === 'attach') child.peer = peer;
    // What a dead shard left in its socket must not act after its successor has taken stock.
    if (child.peer !== peer) throw new KeeperRejection('not_attached');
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
    peer: ShardConnection,
    request: Extract<KeeperRequest, { type: 'spawn' }>,
  ): Promise<ChildReport> {
    const { id, kind, capacity } = this.options;
    const { session, folder: directory, program } = request;
    if (this.#children.size + this.#busy >= capacity) throw new KeeperRejection('keeper_full');
    if (kind === 'pty' && !canSpawnTasks()) throw new KeeperRejection('task_limit');
    this.#busy++;
    clearTimeout(this.#idleTimer);
    let pipes: StandardPipes | undefined;
    try {
      if (kind === 'pipes') pipes = await makePipes(directory);
      requireDescriptors();
      // No await from here on: whoever finds the claim can attach to the child.
      const record = ProcessWriter.claim(directory, id);
      if (!record) throw new KeeperRejection('already_spawned');
      const child = new ManagedChild(
        request,
        (onExit) =>
          withUmask(program.umask, () =>
            pipes ? spawnWithPipes(program, pipes, onExit) : spawnWithPty(program, onExit),
          ),
        record,
        this.#gate,
        () => {
          this.#children.delete(session);
          this.#directories.delete(session);
          this.#watchIdleness();
        },
      );
      child.peer = peer;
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
      this.#busy--;
      this.#watchIdleness();
    }
  }

  #watchIdleness(): void {
    clearTimeout(this.#idleTimer);
    if (this.#children.size + this.#busy > 0) return;
    this.#idleTimer = setTimeout(this.onIdle, this.#peers.size > 0 ? LINGER_MS : 0);
  }
}
