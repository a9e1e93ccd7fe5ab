// Publishes a session's events from its journal, and keeps JetStream's copies level with it.
// Commands never wait for this.
import { eventMessage, MAX_EVENTS_IN_FLIGHT, storeEvent } from '../../bus/event-copies.js';
import type { SessionEvent } from '../../protocol/session.js';
import { Notifier } from '../../system/timers.js';
import { acceptVerdict } from './rejoin.js';
import type { Session } from '../session.js';

const BATCH_EVENTS = MAX_EVENTS_IN_FLIGHT;

/** A long backlog is stored, or announced, in parts of so many. */
const PART_EVENTS = 1024;

/** Events that come in quick succession, as a short command's two do, go together. */
const GATHER_MS = 2;

/** While events stream, a copy stays open for so long after each, and sends the next without an acknowledgement. */
const LINGER_MS = 20;

export class EventReplicator {
  #running?: Promise<void>;
  #soon?: NodeJS.Timeout;
  #stopped = false;
  /** Present while a copy is taking up new events by itself. */
  #more?: Notifier;
  #streaming = false;
  /** Of the directory's record, if that is known. */
  #revision = 0;
  /** The last event that subscribers have been sent. */
  #announced: number;

  constructor(private readonly session: Session) {
    this.#announced = session.stored.copied.seq;
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#soon !== undefined;
  }

  /** The epoch in which the copies are complete, if they are. */
  get replicatedEpoch(): string | undefined {
    const { stored, journal, host } = this.session;
    const { epoch, seq, nodeId, stage } = stored.copied;
    const level = seq >= journal.lastSeq && nodeId === host.nodeId && stage === this.#stage;
    return level ? epoch : undefined;
  }

  /** The directory's copy of the facts is renewed when this changes, and after a rename. */
  get #stage(): string {
    const { archived, lifecycle } = this.session.chart;
    return archived ? 'archived' : lifecycle;
  }

  /** `atOnce` is for events that somebody is watching as they come. */
  catchUpSoon(atOnce: boolean): void {
    this.#streaming = atOnce;
    if (this.#more) return this.#more.notify();
    if (atOnce && !this.#running) return void this.catchUp();
    this.#soon ??= setTimeout(() => {
      this.#soon = undefined;
      void this.catchUp();
    }, GATHER_MS);
  }

  /** Resolves when the copies are level, or JetStream has turned out to be away. */
  async catchUp(): Promise<void> {
    // A start that fails must leave no trace, so nothing is told until the process runs.
    const { session } = this;
    if (!session.healthy || session.chart.lifecycle === 'created' || session.neverRan) return;
    this.#more?.notify();
    while (this.#running) await this.#running;
    if (this.#stopped || !session.host.holdsPublishLease) return;
    // The private server stores its copies on this disk, and can hang when it finds that full.
    if (session.host.disk.full) session.host.onReplicationError(new Error('the disk is full'));
    const epoch = session.host.epoch?.sessions;
    if (epoch === undefined) return this.#announce();
    if (this.replicatedEpoch === epoch) return;
    this.#running = this.#copy(epoch)
      .catch((error: unknown) => {
        this.#more = undefined;
        session.host.onReplicationError(error);
        this.#announce();
      })
      .finally(() => (this.#running = undefined));
    await this.#running;
  }

  /** Sends what is left, and then no more. */
  async stop(): Promise<void> {
    await this.catchUp();
    this.#stopped = true;
    await this.#running;
  }

  async #copy(epoch: string): Promise<void> {
    const { session } = this;
    if (session.forgotten) {
      if ((await acceptVerdict(session, epoch)) === 'deleted') return void (this.#stopped = true);
      this.#announced = session.stored.copied.seq;
    }
    const { nodeId } = session.host;
    const { copied } = session.stored;
    let seq = copied.epoch === epoch ? copied.seq : 0;
    let stage = copied.epoch === epoch && copied.nodeId === nodeId ? copied.stage : undefined;
    // An agent may stream for longer than a supervisor lives, so progress is stored on the way.
    for (let from = -Infinity; seq - from >= PART_EVENTS;) {
      from = seq;
      // A session that the directory lacks can't be found once its node has gone, so that comes first.
      const [first, sent] = await Promise.allSettled([
        stage ?? this.#record(),
        this.#send(from, epoch),
      ]);
      if (first.status === 'rejected') throw first.reason;
      if (sent.status === 'rejected') throw sent.reason;
      stage =
        sent.value.renamed || first.value !== this.#stage ? await this.#record() : first.value;
      seq = sent.value.seq;
      // If this is not stored, the events are only sent again.
      session.runInBackground(() =>
        session.commit({ set: { copied: { epoch, seq, nodeId, stage } } }),
      );
    }
  }

  async #record(): Promise<string> {
    const { sessionRegistry, nodeId } = this.session.host;
    const stage = this.#stage;
    this.#revision = await sessionRegistry.record(
      { ...this.session.facts(), nodeId },
      this.#revision,
    );
    return stage;
  }

  /** Resolves once JetStream has the events after `from`, or one part of them. */
  async #send(from: number, epoch: string): Promise<{ seq: number; renamed: boolean }> {
    const { session } = this;
    const more = (this.#more = new Notifier());
    const unacknowledged: Promise<void>[] = [];
    let [seq, renamed] = [from, false];
    while (seq - from < PART_EVENTS) {
      const events = session.host.holdsPublishLease ? this.#eventsAfter(seq) : [];
      if (events.length === 0 && unacknowledged.length === 0) break;
      for (const event of events) {
        const stored = storeEvent(session.host.jetStream, session.owner, event, epoch);
        // It is awaited below.
        stored.catch(() => {});
        unacknowledged.push(stored);
        renamed ||= event.type === 'renamed';
        seq = event.seq;
      }
      this.#announced = Math.max(this.#announced, seq);
      const lingers =
        this.#streaming && unacknowledged.length < BATCH_EVENTS && seq - from < PART_EVENTS;
      if (!lingers || !(await more.wait(LINGER_MS))) await Promise.all(unacknowledged.splice(0));
    }
    // In this very turn, or an event could be left to a copy that has ended.
    this.#more = undefined;
    return { seq, renamed };
  }

  /** Damage to an older file of the journal is this session's trouble, and not JetStream's. */
  #eventsAfter(seq: number): SessionEvent[] {
    let events: SessionEvent[] = [];
    this.session.runInBackground(
      () => (events = this.session.journal.readEvents(seq, BATCH_EVENTS)),
    );
    return events;
  }

  #announce(): void {
    const { host, owner, forgotten } = this.session;
    if (forgotten || !host.holdsPublishLease) return;
    const until = this.#announced + PART_EVENTS;
    for (let events; (events = this.#eventsAfter(this.#announced)).length > 0;) {
      if (this.#announced >= until) return this.catchUpSoon(false);
      for (const event of events) {
        host.jetStream.publishUnstored(...eventMessage(owner, event));
        this.#announced = event.seq;
      }
    }
  }
}
