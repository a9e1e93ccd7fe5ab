// A session that is one process, on a terminal or on pipes.
import { HoldfastError } from '../protocol/errors.js';
import {
  METHODS,
  type Call,
  type SessionMethod,
  type TerminalMethod,
} from '../protocol/methods.js';
import type { TerminalFacts } from '../protocol/session.js';
import { startTime } from '../store/description.js';
import { ActivityWatch } from './activity/activity-watch.js';
import { checkConditions } from './handlers/check-conditions.js';
import { Delivery } from './output/delivery.js';
import {
  handlerIn,
  type CommonMethod,
  type HandledMethod,
  type Handler,
  type Handlers,
} from '../session/handler.js';
import { InputEvents } from './input/input-events.js';
import { INSIGHT_HANDLERS } from './handlers/insight-handlers.js';
import { SessionMonitors } from './monitors/session-monitors.js';
import { OutputReplicator } from './output/output-replicator.js';
import { ProcessLink } from './process/process-link.js';
import { noScreen } from '../session/validity.js';
import { SessionScreen } from './screen/session-screen.js';
import { SESSION_HANDLERS } from '../session/session-handlers.js';
import { leaseFacts, SessionLease } from './input/session-lease.js';
import { SessionOutput } from './output/session-output.js';
import { SessionProgram } from './process/session-program.js';
import { Session } from '../session/session.js';
import type { ReplicatedEpochs } from '../session/replication/event-replicator.js';
import type { Processes } from '../session/teardown.js';
import { SHELL_HANDLERS } from './handlers/shell-handlers.js';
import { ShellTracker } from './shell/shell-tracker.js';
import type { TerminalState, TerminalTables } from './stored-state.js';
import { TERMINAL_HANDLERS } from './handlers/terminal-handlers.js';
import { Visitors } from './input/visitors.js';

/** The furthest read is stored this long after it moves, so that reading rarely writes. */
const READ_TO_DELAY_MS = 1000;

const HANDLERS = {
  ...SESSION_HANDLERS,
  ...TERMINAL_HANDLERS,
  ...SHELL_HANDLERS,
  ...INSIGHT_HANDLERS,
} satisfies Handlers<CommonMethod | TerminalMethod | 'terminal.start', TerminalSession>;

export class TerminalSession extends Session<TerminalState, TerminalTables> {
  readonly screen = new SessionScreen(this);
  readonly activity = new ActivityWatch(this);
  readonly lease = new SessionLease(this);
  readonly visitors = new Visitors(this);
  readonly monitors = new SessionMonitors(this);
  readonly program = new SessionProgram(this);
  readonly inputEvents = new InputEvents(this);
  readonly delivery = new Delivery(this);
  readonly output = new SessionOutput(this);
  readonly outputReplicator = new OutputReplicator(this);
  readonly link = new ProcessLink(this);
  readonly shell = new ShellTracker(this);
  waitingAgents = 0;
  #readTo = this.stored.readTo;
  #readToTimer?: NodeJS.Timeout;

  get processes(): Processes {
    return this.link;
  }

  get lastActive(): number {
    return Math.max(
      startTime(this.description),
      this.stored.lastWrite.at,
      this.output.lastOutputAt,
    );
  }

  override get idle(): boolean {
    const busy = [this.output, this.outputReplicator, this.screen, this.monitors].some(
      (part) => part.busy,
    );
    return super.idle && !busy && !this.#readToTimer;
  }

  override get replicatedEpochs(): ReplicatedEpochs {
    return { ...super.replicatedEpochs, output: this.outputReplicator.replicatedEpoch };
  }

  override markNodeGone(): void {
    if (!this.finished) this.shell.commands.shellEnded(undefined);
    super.markNodeGone({ set: { final: this.output.finalExtent() } });
  }

  override async replicate(): Promise<void> {
    await super.replicate();
    await this.outputReplicator.catchUp();
  }

  override async stopReplication(): Promise<void> {
    await Promise.all([super.stopReplication(), this.outputReplicator.stop()]);
  }

  resume(): void {
    if (!this.finished) {
      this.shell.commands.reconcile();
      this.link.recover();
      this.visitors.resume();
    }
    this.reconcile(false);
  }

  async refresh(): Promise<void> {
    await this.activity.refresh();
  }

  handlerFor(call: Call<HandledMethod>): Handler<HandledMethod, this> | undefined {
    checkConditions(call, this.description.pty, this.host.settings);
    return handlerIn(HANDLERS, call.method);
  }

  rejectionFor(method: SessionMethod): HoldfastError | undefined {
    if (this.description.pty) return undefined;
    if (method === 'terminal.screen') return noScreen();
    if (this.finished || !METHODS[method].needsPty) return undefined;
    const lacks = method === 'terminal.resize' ? 'size' : 'interactive shell';
    return new HoldfastError(
      'unsupported',
      `A session with pipes has no ${lacks}. Start it with a pty.`,
    );
  }

  whenOperationsReconciled(): Promise<void> | undefined {
    return this.link.settled ? undefined : this.link.whenSettled();
  }

  /** Gives what takes the note back, for a page that turns out not to fit. */
  noteRead(cursor: number): () => void {
    const before = this.#readTo;
    this.#readTo = Math.max(before, cursor);
    if (this.#readTo !== this.stored.readTo) {
      this.#readToTimer ??= setTimeout(() => {
        this.#readToTimer = undefined;
        this.runInBackground(() => this.commit({ set: { readTo: this.#readTo } }));
      }, READ_TO_DELAY_MS);
    }
    return () => void (this.#readTo = before);
  }

  facts(): TerminalFacts {
    const { shell, command, pty } = this.description;
    const { rows, cols, exitCode, signal } = this.chart.context;
    const { stdout, stderr } = this.output.logs;
    const { end: cursor, retainedFrom } = stdout;
    const unreadFrom = Math.max(this.#readTo, retainedFrom);
    const lease = leaseFacts(this.lease.current);
    const waitedFor = this.waitingAgents > 0 ? 'agent_wait' : 'background';
    return Object.assign(this.commonFacts(), {
      kind: 'terminal',
      shell,
      command,
      pty,
      rows,
      cols,
      exitCode,
      signal,
      cursor,
      retainedFrom,
      stderrCursor: pty ? undefined : stderr.end,
      unread: unreadFrom < cursor ? { start: unreadFrom, end: cursor } : null,
      activity: this.activity.current,
      attention: lease?.caller.kind === 'human' ? 'user_takeover' : waitedFor,
      lease,
      activeMonitors: this.monitors.watching,
    } as const);
  }

  protected override reconcile(justFinished: boolean): void {
    if (justFinished && !this.neverRan) this.output.publishOffsets();
    this.outputReplicator.catchUpSoon();
    this.lease.reconcile();
    this.monitors.reconcile();
    super.reconcile(justFinished);
  }
}
