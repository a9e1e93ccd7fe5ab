// The base class of terminal and agent sessions. It assembles the components that both kinds have.
import type { HoldfastError } from '../protocol/errors.js';
import type { InboxItem } from '../protocol/inbox.js';
import type { Call, SessionMethod } from '../protocol/methods.js';
import type { CommonFacts, Operation, SessionFacts } from '../protocol/session.js';
import { SessionSandbox } from '../sandbox/session-sandbox.js';
import type { SessionDescription } from '../store/description.js';
import type { JournalEntry, Journal, Tables } from '../store/journal.js';
import type { SessionKey } from '../store/layout.js';
import { toDate } from '../system/clock.js';
import { CallQueue } from './call-queue.js';
import type { CoreState } from './core-state.js';
import type { HandledMethod, Handler } from './handler.js';
import { EventReplicator, type ReplicatedEpochs } from './replication/event-replicator.js';
import { SessionNaming } from './session-naming.js';
import type { SessionServices } from './session-services.js';
import { SessionStore } from './session-store.js';
import { Teardown, type Processes } from './teardown.js';

/** The shard, as its sessions see it. */
export interface SessionHost extends SessionServices {
  /** A field in the node's session index may have changed. */
  onSessionChanged(session: Session): void;
  /** Removes the files and replicas of a session whose chart is `erased`. */
  erase(session: Session): Promise<void>;
}

export abstract class Session<State extends CoreState = CoreState, T extends Tables = Tables> {
  readonly store: SessionStore<State, T>;
  readonly replicator: EventReplicator;
  readonly teardown: Teardown;
  readonly sandbox?: SessionSandbox;
  readonly calls = new CallQueue();
  readonly naming: SessionNaming;

  constructor(
    readonly host: SessionHost,
    key: SessionKey,
    description: SessionDescription,
    journal: Journal<State, T>,
  ) {
    this.store = new SessionStore(key, description, journal, host, {
      onTransition: (justFinished) => this.reconcile(justFinished),
      onEvents: (urgent) => this.replicator.catchUpSoon(urgent),
      onDirectoryDeleted: () => this.markDeleted(),
    });
    const { store } = this.#asBase;
    this.sandbox =
      description.sandbox &&
      new SessionSandbox(description.sandbox, store.directory, host.settings);
    this.teardown = new Teardown(store, host, this);
    this.replicator = new EventReplicator(store, host, this);
    this.naming = new SessionNaming(store, host, this.replicator);
  }

  abstract get processes(): Processes;

  /** The time of the last input or output, by the steady clock. */
  abstract get lastActive(): number;

  /** Continues from the stored state, after the session is loaded. */
  abstract resume(): void;

  /** Updates the facts that must be sampled, such as a terminal's activity. */
  abstract refresh(): Promise<void>;

  abstract facts(): SessionFacts;

  /** Returns `undefined` for a method of the other kind. Throws for params that the session can't take. */
  abstract handlerFor(call: Call<HandledMethod>): Handler<HandledMethod, this> | undefined;

  /** A more specific error than `invalid_lifecycle` for a method that is not valid now, if there is one. */
  abstract rejectionFor(method: SessionMethod): HoldfastError | undefined;

  /** Resolves once it is known which keeper operations were carried out. `undefined` if it already is. */
  abstract whenOperationsReconciled(): Promise<void> | undefined;

  get replicatedEpochs(): ReplicatedEpochs {
    return { sessions: this.replicator.replicatedEpoch };
  }

  get nextActions(): SessionMethod[] {
    return this.store.chart.nextActions;
  }

  get operations(): Operation[] {
    return this.store.chart.context.operations;
  }

  /** The session's items in the inbox. It builds no facts for a session that has none. */
  abstract inboxItems(): InboxItem[];

  /** No work is in progress, so a finished session can be unloaded. */
  get idle(): boolean {
    return this.calls.idle && !this.replicator.busy && !this.teardown.busy;
  }

  /** Marks the session `lost`, as the cluster declared it when it forgot this node. */
  markNodeGone(entry?: JournalEntry<State, T>): void {
    this.store.send({ type: 'lost', reason: 'node_gone', at: Date.now() }, entry);
  }

  /** Marks the session `lost` because its directory is gone. Its keeper ends its processes. */
  markDeleted(): void {
    this.store.journal.detach();
    this.store.send({ type: 'lost', reason: 'state_deleted', at: Date.now() });
  }

  /** Resolves when replication has caught up, or JetStream has turned out to be unavailable. */
  async replicate(): Promise<void> {
    await this.replicator.catchUp();
  }

  /** Afterwards nothing is in flight to JetStream, so the replicas can be purged. */
  async stopReplication(): Promise<void> {
    await this.replicator.stop();
  }

  erase(): Promise<void> {
    return this.host.erase(this.#asBase);
  }

  protected commonFacts(): CommonFacts {
    const { id, owner, description, chart, journal, healthy } = this.store;
    const { kind, labels, createdAt, cwd, sandbox, parentId, binding } = description;
    const { lifecycle, archived, context } = chart;
    const { unseen, dismissedItemId } = journal.state;
    return {
      sessionId: id,
      kind,
      owner,
      node: this.host.node,
      name: this.store.name,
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
      lastSeq: healthy ? journal.lastSeq : 0,
      nextActions: this.nextActions,
      pid: context.pid,
      cwd,
      sandbox: sandbox?.profile,
      unseen: unseen?.length ? [...unseen] : undefined,
      dismissedItemId,
      workspace: binding?.workspace,
      worktree: binding?.worktree,
    };
  }

  /** Makes the components act on the chart's current state. */
  protected reconcile(_justFinished: boolean): void {
    this.teardown.reconcile();
    this.naming.reconcile();
    this.host.onSessionChanged(this.#asBase);
    void this.replicator.catchUp();
  }

  get #asBase(): Session {
    // Code that takes either kind writes only the fields of `CoreState`, which the compiler can't see.
    return this as object as Session;
  }
}
