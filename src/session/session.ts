// One loaded session: its actor and journal, and the parts that act on its behalf.
import type { SessionInput } from '../../machines/session.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { Caller, EventDraft, SessionEvent, SessionFacts } from '../protocol/session.js';
import type { Description } from '../store/description.js';
import type { SessionKey } from '../store/layout.js';
import { Pulse } from '../system/timers.js';
import { ActivityWatch } from './activity-watch.js';
import { CallOrder } from './call-order.js';
import { Copier } from './copier.js';
import { Delivery } from './delivery.js';
import { InputEvents } from './input-events.js';
import { SessionProgram } from './session-program.js';
import { SessionSandbox } from './session-sandbox.js';
import { SessionMonitors } from './monitors/session-monitors.js';
import { ProcessLink } from './process-link.js';
import { SessionScreen } from './screen/session-screen.js';
import { SessionActor } from './session-actor.js';
import type { SessionHost } from './session-host.js';
import { SessionLease } from './session-lease.js';
import { SessionOutput } from './session-output.js';
import { ShellTracker } from './shell/shell-tracker.js';
import type { SessionEntry, SessionJournal, StoredState } from './stored-state.js';
import { Teardown } from './teardown.js';

const RETRY_MS = 500;

/** The furthest read is stored this long after it moves, so that reading rarely writes. */
const READ_TO_DELAY_MS = 1000;

export class Session {
  readonly id: string;
  readonly owner: string;
  readonly folder: string;
  readonly actor: SessionActor;
  readonly output: SessionOutput;
  readonly link: ProcessLink;
  readonly copier: Copier;
  readonly shell: ShellTracker;
  readonly screen = new SessionScreen(this);
  readonly activity = new ActivityWatch(this);
  readonly lease = new SessionLease(this);
  readonly monitors = new SessionMonitors(this);
  readonly program = new SessionProgram(this);
  readonly sandbox?: SessionSandbox;
  readonly inputEvents = new InputEvents(this);
  readonly delivery = new Delivery(this);
  readonly teardown = new Teardown(this);
  readonly calls = new CallOrder();
  /** Fires on a transition, and on any other event. */
  readonly transitioned = new Pulse();
  /** Fires on those, on output, and on a change of activity. */
  readonly changed = new Pulse();
  waitingAgents = 0;
  #readTo: number;
  #readToTimer?: NodeJS.Timeout;

  constructor(
    readonly host: SessionHost,
    key: SessionKey,
    readonly description: Description,
    readonly journal: SessionJournal,
  ) {
    this.id = key.sessionId;
    this.owner = key.owner;
    this.folder = host.layout.session(key);
    this.sandbox =
      description.sandbox && new SessionSandbox(description.sandbox, this.folder, host.settings);
    this.#readTo = this.stored.readTo;
    this.actor = new SessionActor(this.stored.chart);
    this.output = new SessionOutput(this);
    this.link = new ProcessLink(this);
    this.copier = new Copier(this);
    this.shell = new ShellTracker(this);
  }

  get stored(): StoredState {
    return this.journal.state;
  }

  get finished(): boolean {
    return isFinished(this.actor.lifecycle);
  }

  get sound(): boolean {
    return this.actor.context.condition === 'sound';
  }

  /** Its start failed, and it must leave no trace. */
  get neverRan(): boolean {
    return this.actor.erased && this.actor.context.keptSince === undefined;
  }

  get lastActive(): number {
    return Math.max(this.description.createdAt, this.stored.lastWrite.at, this.output.lastOutputAt);
  }

  /** Nothing is under way, so a finished session can be unloaded. */
  get resting(): boolean {
    const { copier, teardown, output, screen, monitors } = this;
    const busy = [copier, teardown, output, screen, monitors].some((part) => part.busy);
    return this.calls.idle && !busy && !this.#readToTimer;
  }

  /** Goes on from what is stored. */
  resume(): void {
    if (!this.finished) {
      this.shell.commands.review();
      this.link.recover();
    }
    this.#react();
  }

  /** Gives an input to the chart, storing the outcome and `entry` as one. False if it is not taken. */
  send(input: SessionInput, entry: SessionEntry = {}): boolean {
    const wasFinished = this.finished;
    const taken = this.actor.send(input, (chart, drafts) => {
      const events = numbered(drafts, this.id, this.journal.lastSeq);
      this.#append({ ...entry, set: { ...entry.set, chart }, events });
    });
    if (!taken) return false;
    if (this.finished && !wasFinished && !this.neverRan) this.output.announceOffsets();
    this.#react();
    return true;
  }

  /** Stores events that are not the chart's, and `entry` with them. */
  announce(drafts: EventDraft[], entry: SessionEntry = {}): void {
    this.commit({ ...entry, events: numbered(drafts, this.id, this.journal.lastSeq) });
    this.copier.catchUpSoon();
    this.transitioned.fire();
    this.changed.fire();
  }

  commit(entry: SessionEntry): void {
    if (!this.actor.erased) this.#append(entry);
  }

  /** Runs work that no caller waits for. A failure is logged, and `retry` is called a little later. */
  attempt(work: () => unknown, retry?: () => void): void {
    this.host.onBehalfOf(this.id, () => {
      try {
        work();
      } catch (error) {
        if (this.actor.erased) return;
        this.host.log.error({ err: error, sessionId: this.id }, "a session's work failed");
        if (retry) setTimeout(retry, RETRY_MS);
      }
    });
  }

  callerOf(given: Caller | undefined): Caller {
    return given ?? { kind: 'agent', id: this.owner };
  }

  /** Gives what takes the note back, for a page that turns out not to fit. */
  noteRead(cursor: number): () => void {
    const before = this.#readTo;
    this.#readTo = Math.max(before, cursor);
    if (this.#readTo !== this.stored.readTo) {
      this.#readToTimer ??= setTimeout(() => {
        this.#readToTimer = undefined;
        this.attempt(() => this.commit({ set: { readTo: this.#readTo } }));
      }, READ_TO_DELAY_MS);
    }
    return () => void (this.#readTo = before);
  }

  facts(): SessionFacts {
    const { kind, name, labels, createdAt, cwd, shell, command, pty } = this.description;
    const { lifecycle, archived, nextActions, context } = this.actor;
    const { stdout, stderr } = this.output.logs;
    const { end: cursor, retainedFrom } = stdout;
    const unreadFrom = Math.max(this.#readTo, retainedFrom);
    const lease = this.lease.current;
    const waitedFor = this.waitingAgents > 0 ? 'agent_wait' : 'background';
    return {
      sessionId: this.id,
      kind,
      owner: this.owner,
      node: this.host.node,
      name,
      title: context.title,
      labels,
      lifecycle,
      lostReason: context.lostReason,
      reachable: context.condition !== 'set_aside',
      archived,
      createdAt,
      lastActive: this.lastActive,
      lastSeq: this.sound ? this.journal.lastSeq : 0,
      nextActions,
      pid: context.pid,
      cwd,
      shell,
      command,
      sandbox: this.description.sandbox?.profile,
      pty,
      rows: context.rows,
      cols: context.cols,
      exitCode: context.exitCode,
      signal: context.signal,
      cursor,
      retainedFrom,
      stderrCursor: pty ? undefined : stderr.end,
      unread: unreadFrom < cursor ? { start: unreadFrom, end: cursor } : null,
      activity: this.activity.current,
      attention: lease?.caller.kind === 'human' ? 'user_takeover' : waitedFor,
      lease,
      activeMonitors: this.monitors.watching,
    };
  }

  #append(entry: SessionEntry): void {
    this.host.disk.spend(() => this.journal.append(entry));
  }

  #react(): void {
    this.teardown.review();
    this.lease.review();
    this.monitors.review();
    this.host.changed(this);
    void this.copier.catchUp();
    this.transitioned.fire();
    this.changed.fire();
  }
}

export function numbered(drafts: EventDraft[], sessionId: string, lastSeq: number): SessionEvent[] {
  const at = Date.now();
  return drafts.map((draft, index) => ({ sessionId, seq: lastSeq + index + 1, at, ...draft }));
}
