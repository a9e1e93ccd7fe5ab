// A session's durable state: its identity, its journal and its statechart. Every change goes through here.
import { existsSync } from 'node:fs';
import type { SessionInput } from '../../machines/session.js';
import type { Caller } from '../protocol/caller.js';
import { codeOf, HoldfastError } from '../protocol/errors.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { EventDraft, SessionEvent } from '../protocol/session.js';
import type { SessionDescription } from '../store/description.js';
import type { JournalEntry, Journal, Tables } from '../store/journal.js';
import type { SessionKey } from '../store/layout.js';
import { Notifier } from '../system/timers.js';
import type { CoreState } from './core-state.js';
import { NOTHING, unseenAfter, type UnseenContext } from './inbox/unseen.js';
import { SessionChart } from './session-chart.js';
import type { SessionServices } from './session-services.js';

const RETRY_MS = 500;

/** Each callback runs after the change is in the journal. */
export interface StoreListener {
  onTransition(justFinished: boolean): void;
  /** `urgent` events are being watched live, so publishing them should not wait for a batch. */
  onEvents(urgent: boolean): void;
  /** A write failed because somebody deleted the session's directory. */
  onDirectoryDeleted(): void;
}

export class SessionStore<State extends CoreState = CoreState, T extends Tables = Tables> {
  readonly id: string;
  readonly owner: string;
  readonly directory: string;
  readonly chart: SessionChart;
  /** Fires on each transition and each other event. */
  readonly transitioned = new Notifier();
  /** Fires with `transitioned`, and also on output and on a change of activity. */
  readonly changed = new Notifier();
  /** Set by a terminal, whose input and commands decide which of its events are news. */
  terminalContext?: UnseenContext['terminal'];

  constructor(
    key: SessionKey,
    /** The immutable fields, set when the session was created. */
    readonly description: SessionDescription,
    readonly journal: Journal<State, T>,
    private readonly services: Pick<SessionServices, 'layout' | 'disk' | 'log' | 'runAs'>,
    private readonly listener: StoreListener,
  ) {
    this.id = key.sessionId;
    this.owner = key.owner;
    this.directory = services.layout.session(key);
    this.chart = new SessionChart(journal.state.chart);
  }

  get state(): State {
    return this.journal.state;
  }

  get name(): string | undefined {
    return this.chart.context.renamed?.name ?? this.description.name;
  }

  get finished(): boolean {
    return isFinished(this.chart.lifecycle);
  }

  /** Neither damaged nor quarantined. */
  get healthy(): boolean {
    return this.chart.context.condition === 'sound';
  }

  /** The start failed, so the session must leave no events and no tombstone. */
  get neverRan(): boolean {
    return this.chart.erased && this.chart.context.keptSince === undefined;
  }

  /** Somebody deleted this session's directory. (If the whole state directory goes, the supervisor stops.) */
  get deleted(): boolean {
    const { sessions } = this.services.layout;
    return !this.chart.erased && !existsSync(this.directory) && existsSync(sessions);
  }

  /**
   * Sends an input to the chart. The new state, the chart's events, `entry` and `moreEvents` are stored
   * atomically. Returns false, and stores nothing, if the chart does not accept the input.
   */
  send(
    input: SessionInput,
    entry: JournalEntry<State, T> = {},
    moreEvents: EventDraft[] = [],
  ): boolean {
    const wasFinished = this.finished;
    const accepted = this.chart.send(input, (chart, drafts) => {
      const events = sequenceEvents([...drafts, ...moreEvents], this.id, this.journal.lastSeq);
      // Every `State` has the chart.
      this.#append({ ...entry, set: { ...entry.set, chart } as Partial<State>, events });
    });
    if (!accepted) return false;
    this.listener.onTransition(this.finished && !wasFinished);
    this.#notify();
    return true;
  }

  /** Stores events that do not come from the chart, atomically with `entry`. */
  emit(drafts: EventDraft[], entry: JournalEntry<State, T> = {}, { urgent = false } = {}): void {
    this.commit({ ...entry, events: sequenceEvents(drafts, this.id, this.journal.lastSeq) });
    if (drafts.length > 0) this.listener.onEvents(urgent);
    this.#notify();
  }

  /** Stores a change that has no event. */
  commit(entry: JournalEntry<State, T>): void {
    if (!this.chart.erased) this.#append(entry);
  }

  /** Runs work that no caller waits for. If it throws, that is logged and `retry` is called a little later. */
  runInBackground(work: () => unknown, retry?: () => void): void {
    this.services.runAs(this.id, () => {
      try {
        work();
      } catch (error) {
        if (this.chart.erased) return;
        this.services.log.error({ err: error, sessionId: this.id }, "a session's work failed");
        if (retry) setTimeout(retry, RETRY_MS);
      }
    });
  }

  /** A call that names no caller counts as coming from an agent named after the owner. */
  callerOrOwner(caller: Caller | undefined): Caller {
    return caller ?? { kind: 'agent', id: this.owner };
  }

  #notify(): void {
    this.transitioned.notify();
    this.changed.notify();
  }

  /** Adds what the entry's events change in the inbox. */
  #withUnseen(entry: JournalEntry<State, T>): JournalEntry<State, T> {
    const { events, set } = entry;
    if (!events) return entry;
    const context = {
      isTask: this.description.parentId !== undefined,
      isClosing: this.chart.context.closeReason !== undefined,
      terminal: this.terminalContext,
    };
    const before = set?.unseen ?? this.state.unseen ?? NOTHING;
    const unseen = events.reduce((each, event) => unseenAfter(each, event, context), before);
    // Every `State` has `unseen`.
    return unseen === before ? entry : { ...entry, set: { ...set, unseen } as Partial<State> };
  }

  #append(entry: JournalEntry<State, T>): void {
    const record = this.#withUnseen(entry);
    try {
      this.services.disk.writeCritical(() => this.journal.append(record));
    } catch (error) {
      if (codeOf(error) !== 'ENOENT' || !this.deleted) throw error;
      setImmediate(() => this.runInBackground(() => this.listener.onDirectoryDeleted()));
      throw new HoldfastError('unavailable', "The session's files were deleted.");
    }
  }
}

/** Numbers and timestamps events that follow `lastSeq`. */
export function sequenceEvents(
  drafts: EventDraft[],
  sessionId: string,
  lastSeq: number,
): SessionEvent[] {
  const at = Date.now();
  return drafts.map((draft, index) => ({ sessionId, seq: lastSeq + index + 1, at, ...draft }));
}
