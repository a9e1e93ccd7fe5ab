// Publishes a session's events from its journal, and keeps JetStream's copies level with it.
// Commands never wait for this.
import type { SessionEvent } from '../protocol/session.js';
import { subjects } from '../protocol/subjects.js';
import { Pulse } from '../system/timers.js';
import type { Session } from './session.js';

const BATCH_EVENTS = 64;

/** A long backlog is stored, or announced, in parts of so many. */
const PART_EVENTS = 1024;

/** Events that come in quick succession, as a short command's two do, go together. */
const GATHER_MS = 2;

/** While events stream, a copy stays open for so long after each, and sends the next without an acknowledgement. */
const LINGER_MS = 20;

/** After these the directory's copy of the facts is renewed. */
const FACT_EVENTS = new Set(['created', 'running', 'exited', 'lost', 'closed', 'renamed']);

export class Copier {
  #running?: Promise<void>;
  #soon?: NodeJS.Timeout;
  #stopped = false;
  /** Present while a copy is taking up new events by itself. */
  #more?: Pulse;
  #streaming = false;
  /** The last event that subscribers have been sent. */
  #announced: number;

  constructor(private readonly session: Session) {
    this.#announced = session.stored.copied.seq;
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#soon !== undefined;
  }

  /** The epoch in which the copies are complete, if they are. */
  get completeIn(): string | undefined {
    const { stored, journal, actor } = this.session;
    const { epoch, seq, archived } = stored.copied;
    return seq === journal.lastSeq && archived === actor.archived ? epoch : undefined;
  }

  /** `atOnce` is for events that somebody is watching as they come. */
  catchUpSoon(atOnce: boolean): void {
    this.#streaming = atOnce;
    if (this.#more) return this.#more.fire();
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
    if (!session.sound || session.actor.lifecycle === 'created' || session.neverRan) return;
    this.#more?.fire();
    while (this.#running) await this.#running;
    if (this.#stopped) return;
    // The private server stores its copies on this disk, and can hang when it finds that full.
    if (session.host.disk.full) session.host.copyFailed(new Error('the disk is full'));
    const { epoch } = session.host;
    if (epoch === undefined) return this.#announce();
    if (this.completeIn === epoch) return;
    this.#running = this.#copy(epoch)
      .catch((error: unknown) => {
        this.#more = undefined;
        session.host.copyFailed(error);
        this.#announce();
      })
      .finally(() => (this.#running = undefined));
    await this.#running;
  }

  /** Sends what is left. After this no copy is on its way, so the copies can be purged. */
  async stop(): Promise<void> {
    await this.catchUp();
    this.#stopped = true;
    await this.#running;
  }

  async #copy(epoch: string): Promise<void> {
    const { session } = this;
    const { copied } = session.stored;
    let seq = copied.epoch === epoch ? copied.seq : 0;
    // An agent may stream for longer than a supervisor lives, so progress is stored on the way.
    for (let from = -Infinity; seq - from >= PART_EVENTS;) {
      from = seq;
      const sent = await this.#send(from);
      const { archived } = session.actor;
      const stale = sent.changesFacts || from === 0 || archived !== session.stored.copied.archived;
      if (stale) await session.host.directory.record(session.facts());
      seq = sent.seq;
      // If this is not stored, the events are only sent again.
      session.attempt(() => session.commit({ set: { copied: { epoch, seq, archived } } }));
    }
  }

  /** Resolves once JetStream has the events after `from`, or one part of them. */
  async #send(from: number): Promise<{ seq: number; changesFacts: boolean }> {
    const { session } = this;
    const more = (this.#more = new Pulse());
    const unacknowledged: Promise<void>[] = [];
    let [seq, changesFacts] = [from, false];
    while (seq - from < PART_EVENTS) {
      const events = this.#eventsAfter(seq);
      if (events.length === 0 && unacknowledged.length === 0) break;
      for (const event of events) {
        const stored = session.host.jetStream.publish(
          ...this.#message(event),
          `${session.id}.${event.seq}`,
        );
        // It is awaited below.
        stored.catch(() => {});
        unacknowledged.push(stored);
        changesFacts ||= FACT_EVENTS.has(event.type);
        seq = event.seq;
      }
      this.#announced = Math.max(this.#announced, seq);
      const lingers =
        this.#streaming && unacknowledged.length < BATCH_EVENTS && seq - from < PART_EVENTS;
      if (!lingers || !(await more.next(LINGER_MS))) await Promise.all(unacknowledged.splice(0));
    }
    // In this very turn, or an event could be left to a copy that has ended.
    this.#more = undefined;
    return { seq, changesFacts };
  }

  /** Damage to an older file of the journal is this session's trouble, and not JetStream's. */
  #eventsAfter(seq: number): SessionEvent[] {
    let events: SessionEvent[] = [];
    this.session.attempt(() => (events = this.session.journal.readEvents(seq, BATCH_EVENTS)));
    return events;
  }

  #announce(): void {
    const until = this.#announced + PART_EVENTS;
    for (let events; (events = this.#eventsAfter(this.#announced)).length > 0;) {
      if (this.#announced >= until) return this.catchUpSoon(false);
      for (const event of events) {
        this.session.host.jetStream.publishUnstored(...this.#message(event));
        this.#announced = event.seq;
      }
    }
  }

  #message(event: SessionEvent): [subject: string, body: Uint8Array] {
    const { owner, id } = this.session;
    return [subjects.event(owner, id, event.type), Buffer.from(JSON.stringify(event))];
  }
}
