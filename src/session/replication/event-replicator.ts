// Publishes a session's events from its journal, and replicates them and the session's facts to
// JetStream. Commands never wait for this.
import { eventMessage, MAX_EVENTS_IN_FLIGHT, storeEvent } from '../../bus/event-replica.js';
import type { SessionEvent } from '../../protocol/session.js';
import { Notifier } from '../../system/timers.js';
import type { SessionServices } from '../session-services.js';
import type { SessionStore } from '../session-store.js';
import { rejoin, type RejoinServices, type ReplicatedSession } from './rejoin.js';

/** A long backlog is sent in chunks of this many events, and progress is stored after each. */
const CHUNK_EVENTS = 1024;

/** Events in quick succession, such as a short command's start and end, go in one batch. */
const BATCH_DELAY_MS = 2;

/** While events stream, the next one is sent without waiting for acknowledgements if it comes this soon. */
const LINGER_MS = 20;

/** The JetStream epoch in which each replica is complete. An incomplete one is absent or empty. */
export interface ReplicatedEpochs {
  sessions?: string;
  /** Also absent for a session that has no output to replicate. */
  output?: string;
}

type Services = RejoinServices &
  Pick<SessionServices, 'forgottenAt' | 'epoch' | 'holdsPublishLease' | 'onReplicationError'>;

export class EventReplicator {
  #running?: Promise<void>;
  #batchTimer?: NodeJS.Timeout;
  #stopped = false;
  /** Set while the running pass picks up new events by itself. */
  #newEvents?: Notifier;
  #streaming = false;
  /** The revision of the session's registry record, or 0 if unknown. */
  #revision = 0;
  /** The last event that was published to subscribers. */
  #publishedSeq: number;

  constructor(
    private readonly store: SessionStore,
    private readonly services: Services,
    private readonly session: ReplicatedSession,
  ) {
    this.#publishedSeq = store.state.copied.seq;
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#batchTimer !== undefined;
  }

  /** The cluster forgot this node after the session was created, and the session is not reconciled yet. */
  get needsRejoin(): boolean {
    const { forgottenAt, nodeId } = this.services;
    const { description, healthy, state } = this.store;
    const older = forgottenAt > 0 && description.createdAt <= forgottenAt;
    return older && healthy && state.copied.nodeId !== nodeId;
  }

  /** The epoch in which replication has caught up, if it has. */
  get replicatedEpoch(): string | undefined {
    const { epoch, seq, nodeId, stage } = this.store.state.copied;
    const caughtUp =
      seq >= this.store.journal.lastSeq && nodeId === this.services.nodeId && stage === this.#stage;
    return caughtUp ? epoch : undefined;
  }

  /** The registry record is rewritten when this changes, and after a rename. */
  get #stage(): string {
    const { archived, lifecycle } = this.store.chart;
    return archived ? 'archived' : lifecycle;
  }

  /** `urgent` events are being watched live, and do not wait for a batch. */
  catchUpSoon(urgent: boolean): void {
    this.#streaming = urgent;
    if (this.#newEvents) return this.#newEvents.notify();
    if (urgent && !this.#running) return void this.catchUp();
    this.#batchTimer ??= setTimeout(() => {
      this.#batchTimer = undefined;
      void this.catchUp();
    }, BATCH_DELAY_MS);
  }

  /** Resolves when replication has caught up, or JetStream has turned out to be unavailable. */
  async catchUp(): Promise<void> {
    const { store, services } = this;
    // A failed start must leave no trace, so nothing is published until the process runs.
    if (!store.healthy || store.chart.lifecycle === 'created' || store.neverRan) return;
    this.#newEvents?.notify();
    while (this.#running) await this.#running;
    if (this.#stopped || !services.holdsPublishLease) return;
    // The private NATS server stores replicas on this disk, and can hang when the disk is full.
    if (services.disk.full) services.onReplicationError(new Error('the disk is full'));
    const epoch = services.epoch?.sessions;
    if (epoch === undefined) return this.#publishUnstored();
    if (this.replicatedEpoch === epoch) return;
    this.#running = this.#replicate(epoch)
      .catch((error: unknown) => {
        this.#newEvents = undefined;
        services.onReplicationError(error);
        this.#publishUnstored();
      })
      .finally(() => (this.#running = undefined));
    await this.#running;
  }

  /** Sends the remaining events, and nothing after that. */
  async stop(): Promise<void> {
    await this.catchUp();
    this.#stopped = true;
    await this.#running;
  }

  async #replicate(epoch: string): Promise<void> {
    const { store, services } = this;
    if (this.needsRejoin) {
      if ((await rejoin(store, services, this.session, epoch)) === 'deleted')
        return void (this.#stopped = true);
      this.#publishedSeq = store.state.copied.seq;
    }
    const { nodeId } = services;
    const { copied } = store.state;
    let seq = copied.epoch === epoch ? copied.seq : 0;
    let stage = copied.epoch === epoch && copied.nodeId === nodeId ? copied.stage : undefined;
    // An agent may stream for longer than a supervisor lives, so progress is stored after each chunk.
    for (let from = -Infinity; seq - from >= CHUNK_EVENTS;) {
      from = seq;
      // The record goes first: without it, nobody can find the session once its node is gone.
      const [registered, sent] = await Promise.allSettled([
        stage ?? this.#writeRecord(),
        this.#sendChunk(from, epoch),
      ]);
      if (registered.status === 'rejected') throw registered.reason;
      if (sent.status === 'rejected') throw sent.reason;
      const outdated = sent.value.renamed || registered.value !== this.#stage;
      stage = outdated ? await this.#writeRecord() : registered.value;
      seq = sent.value.seq;
      // If this commit fails, the events are merely sent again.
      store.runInBackground(() => store.commit({ set: { copied: { epoch, seq, nodeId, stage } } }));
    }
  }

  /** Writes the session's facts to the registry. Returns the stage that they show. */
  async #writeRecord(): Promise<string> {
    const { sessionRegistry, nodeId } = this.services;
    const stage = this.#stage;
    this.#revision = await sessionRegistry.record(
      { ...this.session.facts(), nodeId },
      this.#revision,
    );
    return stage;
  }

  /** Resolves once JetStream has stored the events after `from`, up to one chunk. */
  async #sendChunk(from: number, epoch: string): Promise<{ seq: number; renamed: boolean }> {
    const { store, services } = this;
    const newEvents = (this.#newEvents = new Notifier());
    const unacknowledged: Promise<void>[] = [];
    let [seq, renamed] = [from, false];
    while (seq - from < CHUNK_EVENTS) {
      const events = services.holdsPublishLease ? this.#eventsAfter(seq) : [];
      if (events.length === 0 && unacknowledged.length === 0) break;
      for (const event of events) {
        const stored = storeEvent(services.jetStream, store.owner, event, epoch);
        // A rejection is handled where the promise is awaited, below.
        stored.catch(() => {});
        unacknowledged.push(stored);
        renamed ||= event.type === 'renamed';
        seq = event.seq;
      }
      this.#publishedSeq = Math.max(this.#publishedSeq, seq);
      const lingers =
        this.#streaming &&
        unacknowledged.length < MAX_EVENTS_IN_FLIGHT &&
        seq - from < CHUNK_EVENTS;
      if (!lingers || !(await newEvents.wait(LINGER_MS)))
        await Promise.all(unacknowledged.splice(0));
    }
    // This must happen in the same tick, or a new event could be left to a pass that has ended.
    this.#newEvents = undefined;
    return { seq, renamed };
  }

  /** A damaged older journal file is logged for this session, and does not count as a JetStream outage. */
  #eventsAfter(seq: number): SessionEvent[] {
    const { store } = this;
    let events: SessionEvent[] = [];
    store.runInBackground(() => (events = store.journal.readEvents(seq, MAX_EVENTS_IN_FLIGHT)));
    return events;
  }

  /** While JetStream is unavailable, live subscribers still get the events over core NATS. */
  #publishUnstored(): void {
    const { services } = this;
    if (this.needsRejoin || !services.holdsPublishLease) return;
    const until = this.#publishedSeq + CHUNK_EVENTS;
    for (let events; (events = this.#eventsAfter(this.#publishedSeq)).length > 0;) {
      if (this.#publishedSeq >= until) return this.catchUpSoon(false);
      for (const event of events) {
        services.jetStream.publishUnstored(...eventMessage(this.store.owner, event));
        this.#publishedSeq = event.seq;
      }
    }
  }
}
