// A shard: one worker thread's sessions, and its answers to the main thread and to callers.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { AgentHost } from '../../agent/agent-host.js';
import { AgentSession } from '../../agent/agent-session.js';
import { actionsOf } from '../../agent/handlers/turns.js';
import { createAgent } from '../../agent/open-agent.js';
import { ProcessSlots } from '../../agent/process/slots.js';
import {
  CommandBus,
  type IncomingRequest,
  type ReplyTo,
  type Responder,
} from '../../bus/commands.js';
import type { NatsConnection } from '../../bus/connection.js';
import { EXPIRED_DEADLINE, requireInTime, timeLeft, type Deadline } from '../../bus/deadline.js';
import { SessionRegistry } from '../../bus/session-registry.js';
import { causeOf, JetStream } from '../../bus/jetstream.js';
import { LiveOutput } from '../../bus/live-output.js';
import type { Epoch } from '../../bus/prepare-streams.js';
import { outputCopyBytes, type Settings } from '../../config/settings.js';
import { JobPool } from '../../jobs/job-pool.js';
import type { Job } from '../../jobs/jobs.js';
import type { Action } from '../../protocol/agent.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import { checkConditions } from '../../terminal/handlers/check-conditions.js';
import type { Creation } from '../../session/creation.js';
import { dispatch } from '../../session/dispatch.js';
import type { HandledMethod } from '../../session/handler.js';
import { KeeperPool } from '../../keeper/client/pool.js';
import { createTerminal } from '../../terminal/open-terminal.js';
import type { Session } from '../../session/session.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import { DiskReserve } from '../../store/disk-reserve.js';
import { Layout } from '../../store/layout.js';
import { steadyNow } from '../../system/clock.js';
import { createLogger, type Logger } from '../../system/logger.js';
import { newId } from '../../system/new-id.js';
import type { PinnedExtension } from '../../workspace/extensions/settings.js';
import { checkCall, checkDeadline } from '../routing/check-call.js';
import { toProtocolError } from '../routing/protocol-error.js';
import { PortCalls } from './port-calls.js';
import {
  shardOf,
  type IndexEntry,
  type MainThreadProcedures,
  type RoutedCall,
  type ShardProcedures,
  type ShardTask,
} from './shard-contract.js';
import type { ShardVitals } from './shard-vitals.js';
import { AbortableCalls } from '../routing/abortable-calls.js';
import { copyAll, copyLoaded } from './shard-replication.js';
import { eraseSession } from './erase-session.js';
import { entryOf } from './describe-session.js';
import { ResidentSessions } from './resident-sessions.js';
import { ShardFamily } from './shard-family.js';

/** Sessions loaded before the thread's other work gets a turn. */
const LOADS_PER_TURN = 32;

/** A keeper that is slower than this does not hold back the shard's other sessions. */
const ATTACH_MS = 2000;

/** More sessions than this take turns at copying their output. */
const COPYING_SESSIONS = 4;

type ShardConnections = Record<'commands' | 'bulk' | 'output' | 'copies', NatsConnection>;

export class Shard implements AgentHost, ShardProcedures {
  readonly node: string;
  readonly nodeId: string;
  readonly forgottenAt: number;
  readonly settings: Settings;
  readonly layout: Layout;
  readonly log: Logger;
  readonly disk: DiskReserve;
  readonly keepers: KeeperPool;
  readonly jobs = new JobPool((job, signal) => this.#runJob(job, signal));
  readonly live: LiveOutput;
  readonly jetStream: JetStream;
  readonly sessionRegistry: SessionRegistry;
  readonly outputReplicaBytes: number;
  readonly outputReplicationLimit = pLimit(COPYING_SESSIONS);
  readonly family: ShardFamily;
  readonly slots: ProcessSlots;
  readonly workspaces: AgentHost['workspaces'];
  epoch?: Epoch;
  #vouchedUntil = EXPIRED_DEADLINE;
  #copyRound = 0;
  readonly #bus: CommandBus;
  readonly #main: PortCalls<MainThreadProcedures>;
  readonly #sessions: ResidentSessions;
  readonly #waiting = new AbortableCalls();
  /** For each unfinished session, the function that leaves its direct path. */
  readonly #listening = new Map<string, () => void>();
  readonly #erasing = new WeakMap<Session, Promise<void>>();
  /** Until the shard is ready, the index's entries gather here. */
  #entries? = new Map<string, IndexEntry>();

  constructor(
    private readonly task: ShardTask,
    connections: ShardConnections,
    private readonly vitals: ShardVitals,
    readonly stop: () => void,
  ) {
    const { settings } = task;
    this.node = task.node;
    this.nodeId = task.nodeId;
    this.forgottenAt = task.forgottenAt;
    this.outputReplicaBytes = outputCopyBytes(settings);
    this.settings = settings;
    this.layout = new Layout(settings.home);
    this.log = createLogger(`shard-${task.index}`, settings.logLevel);
    this.disk = new DiskReserve(this.layout, task.diskFlag);
    this.keepers = new KeeperPool(this.layout, settings['supervisor.keeperSessions'], () =>
      this.disk.release(),
    );
    this.live = new LiveOutput(connections.output);
    this.jetStream = new JetStream(connections.copies);
    this.sessionRegistry = new SessionRegistry(this.jetStream);
    this.#bus = new CommandBus(task.instance, connections.commands, connections.bulk);
    this.slots = new ProcessSlots(task.agentSlots, task.index, settings);
    this.#sessions = new ResidentSessions(this, task.quarantined);
    this.workspaces = this.#main = new PortCalls<MainThreadProcedures>(task.port);
    this.family = new ShardFamily(this.#sessions, this.#main, settings);
    this.#main.serve<ShardProcedures>(this, (error) => this.toError(error));
  }

  get holdsPublishLease(): boolean {
    return timeLeft(this.#vouchedUntil) > 0;
  }

  /** Takes up this shard's share of the sessions on the disk. */
  async recover(): Promise<void> {
    const { index, count } = this.task;
    const keys = this.layout
      .storedSessions()
      .filter((key) => shardOf(key.sessionId, count) === index);
    const unsettled: Promise<void>[] = [];
    for (const [loaded, key] of keys.entries()) {
      if (loaded % LOADS_PER_TURN === 0) await yieldTurn();
      const entry = this.#sessions.addStored(key);
      if (entry) {
        this.#entries?.set(key.sessionId, entry);
        this.family.note(entry);
        continue;
      }
      const session = this.#sessions.find(key.sessionId);
      if (session?.chart.erased) unsettled.push(this.erase(session));
      else if (session instanceof TerminalSession && !session.finished)
        unsettled.push(session.link.whenSettled(ATTACH_MS));
      // An unhandled rejection would end the thread before they are all awaited.
      unsettled.at(-1)?.catch(() => {});
      this.#sessions.unloadIfIdle(key.sessionId);
    }
    await Promise.allSettled(unsettled);
    await this.#bus.flush();
    this.slots.start();
    this.#main.tell('ready', [...(this.#entries?.values() ?? [])]);
    this.#entries = undefined;
    this.family.begin();
  }

  async create(creation: Creation, pinned: PinnedExtension[], deadline?: Deadline): Promise<void> {
    requireInTime(deadline);
    if (creation.method === 'agent.create')
      return this.#sessions.add(creation, await createAgent(this, creation, pinned));
    const { params } = creation;
    checkConditions({ method: 'terminal.start', params }, params.pty, this.settings);
    const { session, program } = createTerminal(this, creation);
    this.#sessions.add(creation, session);
    try {
      await session.link.spawn(program);
    } catch (error) {
      await this.erase(session);
      throw error;
    }
  }

  call(routed: RoutedCall): Promise<void> {
    const { replyTo, replayed } = routed;
    this.#requireConnections();
    return this.#answer(replyTo, async (responder) => {
      const result = await this.#dispatch(routed, responder);
      return replayed ? { ...result, replayed } : result;
    });
  }

  async facts(sessionIds: string[]): Promise<SessionFacts[]> {
    const samples = sessionIds.map(async (sessionId) => {
      const { session } = this.#sessions.all.get(sessionId) ?? {};
      if (session instanceof TerminalSession) await session.activity.refreshIfStale();
    });
    await Promise.all(samples);
    const facts: SessionFacts[] = [];
    for (const [index, sessionId] of sessionIds.entries()) {
      if (index % LOADS_PER_TURN === LOADS_PER_TURN - 1) await yieldTurn();
      const found = this.#sessions.facts(sessionId);
      if (found) facts.push(found);
    }
    return facts;
  }

  actions(owner: string): Action[] {
    return [...this.#sessions.loaded].flatMap((session) =>
      session instanceof AgentSession && session.owner === owner ? actionsOf(session) : [],
    );
  }

  countLoaded(): number {
    return this.#sessions.loaded.size;
  }

  abort(owner: string, requestId: string | undefined, sessionId?: string): boolean {
    return this.#waiting.abort(owner, requestId, sessionId);
  }

  trim(sessionId: string, bytes: number): void {
    const wasLoaded = this.#sessions.all.get(sessionId)?.session !== undefined;
    const session = this.#sessions.find(sessionId);
    if (session instanceof TerminalSession) session.output.trim(bytes);
    if (!wasLoaded) this.#sessions.unloadIfIdle(sessionId);
  }

  async expire(sessionId: string): Promise<void> {
    const session = this.#sessions.find(sessionId);
    // It may have been closed, archived or unarchived since the index was looked at.
    const keptFor = Date.now() - (session?.chart.context.keptSince ?? Infinity);
    if (keptFor >= this.settings['limits.retention']) session?.send({ type: 'expired' });
    if (session?.chart.erased) await this.erase(session);
  }

  setEpoch(epoch: Epoch | undefined): void {
    if (epoch?.sessions === this.epoch?.sessions && epoch?.output === this.epoch?.output) return;
    this.epoch = epoch;
    this.#copyAll();
  }

  setPublishLease(until: Deadline): void {
    const lapsed = !this.holdsPublishLease;
    this.#vouchedUntil = until;
    if (lapsed) this.#copyAll();
  }

  async flush(): Promise<void> {
    await copyLoaded(this.#sessions);
    for (const { id } of this.#sessions.loaded) this.#sessions.unloadIfIdle(id);
  }

  onReplicationError(error: unknown): void {
    if (this.epoch !== undefined) this.#main.tell('replicationFailed', causeOf(error));
    this.epoch = undefined;
  }

  runAs<T>(sessionId: string, work: () => T): T {
    return this.vitals.onBehalfOf(sessionId, work);
  }

  onSessionChanged(session: Session): void {
    const { id, owner, finished } = session;
    if (finished) {
      this.#listening.get(id)?.();
      this.#listening.delete(id);
      this.#sessions.markUsed(id);
    } else if (!this.#listening.has(id)) {
      const onRequest = (request: IncomingRequest): void => this.#takeDirect(id, request);
      this.#listening.set(id, this.#bus.listenAsSession(owner, id, onRequest));
      if (this.#entries && session instanceof TerminalSession) session.output.publishOffsets();
    }
    // A failure is logged there.
    if (session.chart.erased) return void this.erase(session).catch(() => {});
    const entry = entryOf(session);
    this.family.note(entry);
    if (this.#entries) this.#entries.set(id, entry);
    else this.#main.tell('changed', entry);
  }

  erase(session: Session): Promise<void> {
    const { id } = session;
    const erasing =
      this.#erasing.get(session) ??
      eraseSession(session).then(
        (tombstone) => {
          this.family.forget(session);
          this.#entries?.delete(id);
          // A repeat of the delete may be on its way here, until the main thread has the tombstone.
          return this.#main.ask('erased', id, tombstone).finally(() => this.#sessions.remove(id));
        },
        (error: unknown) => {
          this.#erasing.delete(session);
          throw this.toError(error);
        },
      );
    this.#erasing.set(session, erasing);
    return erasing;
  }

  async #runJob(job: Job, signal: AbortSignal | undefined): Promise<unknown> {
    const id = newId('op');
    const abort = (): void => this.#main.tell('abortJob', id);
    signal?.addEventListener('abort', abort);
    try {
      return await this.#main.ask('runJob', id, job);
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  #takeDirect(sessionId: string, request: IncomingRequest): void {
    void this.#answer(request.replyTo, async (responder) => {
      this.#requireConnections();
      const call = checkCall(request, this.settings, sessionId);
      const deadline = checkDeadline(request, call, this.task.instance);
      const { owner, body } = request;
      if (call.method === 'session.abort') {
        return { aborted: this.abort(owner, call.params.requestId, sessionId) };
      }
      // The direct path takes only methods that have a `sessionId`.
      const handled = call as Call<HandledMethod>;
      const routed = { owner, sessionId, call: handled, bytes: body.length, deadline };
      return this.#dispatch(routed, responder);
    });
  }

  /** After a cut, a node's connections come back one by one. Whichever took the call can refuse it. */
  #requireConnections(): void {
    const { node } = this;
    if (!this.#bus.canReply)
      throw new HoldfastError('unavailable', `The node ${node} is reconnecting. Try again.`, {
        node,
      });
  }

  #dispatch(
    { owner, sessionId, call, bytes, deadline }: Omit<RoutedCall, 'replyTo'>,
    responder: Responder,
  ): Promise<object> {
    const session = this.#sessions.get(sessionId);
    if (session.replicator.needsRejoin)
      throw new HoldfastError('unavailable', "The session's node has just returned. Try again.");
    return this.#waiting.run(owner, call.params.requestId, sessionId, (signal) =>
      dispatch(session, call, bytes, {
        signal,
        deadline,
        arrivedAt: steadyNow(),
        maxPayload: responder.maxPayload,
        fit: (size, build) => responder.fit(size, build),
      }),
    );
  }

  async #answer(
    replyTo: ReplyTo,
    handle: (responder: Responder) => Promise<object>,
  ): Promise<void> {
    const responder = this.#bus.responder(replyTo);
    try {
      responder.succeed(await handle(responder));
    } catch (error) {
      responder.fail(this.toError(error));
    }
  }

  toError(error: unknown): HoldfastError {
    return toProtocolError(error, this.log, this.disk);
  }

  #copyAll(): void {
    const [round, { epoch }] = [++this.#copyRound, this];
    const wanted = (): boolean =>
      round === this.#copyRound && this.epoch === epoch && this.holdsPublishLease;
    if (wanted())
      copyAll(this.#sessions, epoch, wanted).catch((error: unknown) =>
        this.onReplicationError(error),
      );
  }
}
