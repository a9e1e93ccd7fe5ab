// One loaded session, of either kind: its actor and journal, and the parts that act on its behalf.
import { existsSync } from 'node:fs';
import type { SessionInput } from '../../machines/session.js';
import type { Caller } from '../protocol/caller.js';
import { codeOf, HoldfastError } from '../protocol/errors.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { Call, SessionMethod } from '../protocol/methods.js';
import type {
  CommonFacts,
  EventDraft,
  Operation,
  SessionEvent,
  SessionFacts,
} from '../protocol/session.js';
import type { Description } from '../store/description.js';
import type { Entry, Journal, Tables } from '../store/journal.js';
import type { SessionKey } from '../store/layout.js';
import { toDate } from '../system/clock.js';
import type { ProcessRow } from '../system/process-table.js';
import { Notifier } from '../system/timers.js';
import type { SessionProcesses } from '../system/session-processes.js';
import { CallQueue } from './call-queue.js';
import { EventReplicator } from './replication/event-replicator.js';
import type { HandledMethod, Handler } from './handler.js';
import { SessionChart } from './session-chart.js';
import type { SessionHost } from './session-host.js';
import { SessionSandbox } from '../sandbox/session-sandbox.js';
import type { CoreState } from '../terminal/stored-state.js';
import { Teardown } from './teardown.js';

const RETRY_MS = 500;

/** What a close and the timeouts need to know of a session's processes. */
export interface Processes {
  find(finder: SessionProcesses, table: ProcessRow[]): number[];
  /** One may yet start, or an end is yet to be dealt with, though none is found. */
  readonly pending: boolean;
  /** Until then they are held up, and so not idle. */
  readonly pausedUntil: number;
  /** Takes stock of them afresh. */
  recover(): void;
}

/** A part that is not complete in any epoch is absent or empty. */
export interface ReplicatedEpochs {
  sessions?: string;
  output?: string;
}

/** Whoever takes a session of either kind stores only the fields that both kinds have. */
function plain(session: object): Session {
  return session as Session;
}

export abstract class Session<State extends CoreState = CoreState, T extends Tables = Tables> {
  readonly id: string;
  readonly owner: string;
  readonly directory: string;
  readonly chart: SessionChart;
  readonly replicator: EventReplicator;
  readonly sandbox?: SessionSandbox;
  readonly teardown: Teardown = new Teardown(plain(this));
  readonly calls = new CallQueue();
  /** Fires on a transition, and on any other event. */
  readonly transitioned = new Notifier();
  /** Fires on those, on output, and on a change of activity. */
  readonly changed = new Notifier();

  constructor(
    readonly host: SessionHost,
    key: SessionKey,
    readonly description: Description,
    readonly journal: Journal<State, T>,
  ) {
    this.id = key.sessionId;
    this.owner = key.owner;
    this.directory = host.layout.session(key);
    this.sandbox =
      description.sandbox && new SessionSandbox(description.sandbox, this.directory, host.settings);
    this.chart = new SessionChart(this.stored.chart);
    this.replicator = new EventReplicator(plain(this));
  }

  abstract get processes(): Processes;

  /** By the steady clock. */
  abstract get lastActive(): number;

  /** Goes on from what is stored. */
  abstract resume(): void;

  /** Brings the facts up to date, where that takes a look. */
  abstract refresh(): Promise<void>;

  abstract facts(): SessionFacts;

  /** Absent for a method of the other kind. Throws for params that the session can't take. */
  abstract handlerFor(call: Call<HandledMethod>): Handler<HandledMethod, this> | undefined;

  /** Why a method is not valid, where this kind has a reason of its own. */
  abstract rejectionFor(method: SessionMethod): HoldfastError | undefined;

  /** Resolves when the receipts of keeper operations can be believed. */
  abstract whenOperationsReconciled(): Promise<void> | undefined;

  get stored(): State {
    return this.journal.state;
  }

  get finished(): boolean {
    return isFinished(this.chart.lifecycle);
  }

  get healthy(): boolean {
    return this.chart.context.condition === 'sound';
  }

  /** Its start failed, and it must leave no trace. */
  get neverRan(): boolean {
    return this.chart.erased && this.chart.context.keptSince === undefined;
  }

  /** Its node was forgotten, and it has yet to learn what the cluster made of it. */
  get forgotten(): boolean {
    const { forgottenAt, nodeId } = this.host;
    const older = forgottenAt > 0 && this.description.createdAt <= forgottenAt;
    return older && this.healthy && this.stored.copied.nodeId !== nodeId;
  }

  /** The epochs in which its copies are complete. Without `output` it has none to copy. */
  get replicatedEpochs(): ReplicatedEpochs {
    return { sessions: this.replicator.replicatedEpoch };
  }

  get nextActions(): SessionMethod[] {
    return this.chart.nextActions;
  }

  get operations(): Operation[] {
    return this.chart.context.operations;
  }

  /** Nothing is under way, so a finished session can be unloaded. */
  get idle(): boolean {
    return this.calls.idle && !this.replicator.busy && !this.teardown.busy;
  }

  /** Gives an input to the chart, storing the outcome and `entry` as one. False if it is not taken. */
  send(input: SessionInput, entry: Entry<State, T> = {}, later: EventDraft[] = []): boolean {
    const wasFinished = this.finished;
    const taken = this.chart.send(input, (chart, drafts) => {
      const events = sequenceEvents([...drafts, ...later], this.id, this.journal.lastSeq);
      // `State` has the chart, whatever else it has.
      this.#append({ ...entry, set: { ...entry.set, chart } as Partial<State>, events });
    });
    if (taken) this.reconcile(this.finished && !wasFinished);
    return taken;
  }

  /** Makes it `lost`, as the cluster has declared it. */
  markNodeGone(entry?: Entry<State, T>): void {
    this.send({ type: 'lost', reason: 'node_gone', at: Date.now() }, entry);
  }

  /** Somebody has deleted its directory alone. Without the whole state directory, the supervisor stops. */
  get deleted(): boolean {
    return (
      !this.chart.erased && !existsSync(this.directory) && existsSync(this.host.layout.sessions)
    );
  }

  /** Makes it `lost`. Its keeper ends its processes. */
  markDeleted(): void {
    this.journal.detach();
    this.send({ type: 'lost', reason: 'state_deleted', at: Date.now() });
  }

  /** Resolves when JetStream's copies are level, or can't be made so now. */
  async replicate(): Promise<void> {
    await this.replicator.catchUp();
  }

  /** After this no copy is on its way, so the copies can be purged. */
  async stopReplication(): Promise<void> {
    await this.replicator.stop();
  }

  /** Stores events that are not the chart's, and `entry` with them. */
  emit(drafts: EventDraft[], entry: Entry<State, T> = {}, { atOnce = false } = {}): void {
    this.commit({ ...entry, events: sequenceEvents(drafts, this.id, this.journal.lastSeq) });
    if (drafts.length > 0) this.replicator.catchUpSoon(atOnce);
    this.transitioned.notify();
    this.changed.notify();
  }

  commit(entry: Entry<State, T>): void {
    if (!this.chart.erased) this.#append(entry);
  }

  /** Runs work that no caller waits for. A failure is logged, and `retry` is called a little later. */
  runInBackground(work: () => unknown, retry?: () => void): void {
    this.host.runAs(this.id, () => {
      try {
        work();
      } catch (error) {
        if (this.chart.erased) return;
        this.host.log.error({ err: error, sessionId: this.id }, "a session's work failed");
        if (retry) setTimeout(retry, RETRY_MS);
      }
    });
  }

  callerOrOwner(given: Caller | undefined): Caller {
    return given ?? { kind: 'agent', id: this.owner };
  }

  protected commonFacts(): CommonFacts {
    const { kind, name, labels, createdAt, cwd, sandbox, parentId, binding } = this.description;
    const { lifecycle, archived, context } = this.chart;
    return {
      sessionId: this.id,
      kind,
      owner: this.owner,
      node: this.host.node,
      name,
      title: context.title,
      labels,
      parentId,
      assignment: context.assignment,
      lifecycle,
      lostReason: context.lostReason,
      reachable: context.condition !== 'set_aside',
      archived,
      createdAt,
      endedAt: lifecycle === 'exited' || lifecycle === 'lost' ? context.keptSince : undefined,
      lastActive: toDate(this.lastActive),
      lastSeq: this.healthy ? this.journal.lastSeq : 0,
      nextActions: this.nextActions,
      pid: context.pid,
      cwd,
      sandbox: sandbox?.profile,
      workspace: binding?.workspace,
      worktree: binding?.worktree,
    };
  }

  /** Has the parts act on the chart's state. */
  protected reconcile(_justFinished: boolean): void {
    this.teardown.reconcile();
    this.host.onSessionChanged(plain(this));
    void this.replicator.catchUp();
    this.transitioned.notify();
    this.changed.notify();
  }

  #append(entry: Entry<State, T>): void {
    try {
      this.host.disk.writeCritical(() => this.journal.append(entry));
    } catch (error) {
      if (codeOf(error) !== 'ENOENT' || !this.deleted) throw error;
      setImmediate(() => this.runInBackground(() => this.markDeleted()));
      throw new HoldfastError('unavailable', "The session's files were deleted.");
    }
  }
}

export function sequenceEvents(
  drafts: EventDraft[],
  sessionId: string,
  lastSeq: number,
): SessionEvent[] {
  const at = Date.now();
  return drafts.map((draft, index) => ({ sessionId, seq: lastSeq + index + 1, at, ...draft }));
}
