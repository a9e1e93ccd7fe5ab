// A session that is one process, on a terminal or on pipes.
import { HoldfastError } from '../protocol/errors.js';
import type { Call, SessionMethod } from '../protocol/methods.js';
import type { TerminalFacts } from '../protocol/session.js';
import { startTime } from '../store/description.js';
import { ActivityWatch } from './activity-watch.js';
import { checkConditions } from './check-conditions.js';
import { Delivery } from './delivery.js';
import { handlerIn, type HandledMethod, type Handler } from './handler.js';
import { InputEvents } from './input-events.js';
import { INSIGHT_HANDLERS } from './insight-handlers.js';
import { SessionMonitors } from './monitors/session-monitors.js';
import { OutputCopier } from './output-copier.js';
import { ProcessLink } from './process-link.js';
import { noScreen } from './refusal.js';
import { SessionScreen } from './screen/session-screen.js';
import { SESSION_HANDLERS } from './session-handlers.js';
import { leaseFacts, SessionLease } from './session-lease.js';
import { SessionOutput } from './session-output.js';
import { SessionProgram } from './session-program.js';
import { Session, type CopiedIn, type Processes } from './session.js';
import { SHELL_HANDLERS } from './shell/shell-handlers.js';
import { ShellTracker } from './shell/shell-tracker.js';
import type { StoredState, StoredTables } from './stored-state.js';
import { TERMINAL_HANDLERS } from './terminal-handlers.js';
import { Visitors } from './visitors.js';

/** The furthest read is stored this long after it moves, so that reading rarely writes. */
const READ_TO_DELAY_MS = 1000;

const HANDLERS = {
  ...SESSION_HANDLERS,
  ...TERMINAL_HANDLERS,
  ...SHELL_HANDLERS,
  ...INSIGHT_HANDLERS,
};

export class TerminalSession extends Session<StoredState, StoredTables> {
  readonly screen = new SessionScreen(this);
  readonly activity = new ActivityWatch(this);
  readonly lease = new SessionLease(this);
  readonly visitors = new Visitors(this);
  readonly monitors = new SessionMonitors(this);
  readonly program = new SessionProgram(this);
  readonly inputEvents = new InputEvents(this);
  readonly delivery = new Delivery(this);
  readonly output = new SessionOutput(this);
  readonly outputCopier = new OutputCopier(this);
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

  override get resting(): boolean {
    const busy = [this.output, this.outputCopier, this.screen, this.monitors].some(
      (part) => part.busy,
    );
    return super.resting && !busy && !this.#readToTimer;
  }

  override get copiedIn(): CopiedIn {
    return { ...super.copiedIn, output: this.outputCopier.completeIn };
  }

  override abandon(): void {
    if (!this.finished) this.shell.commands.shellEnded(undefined);
    super.abandon({ set: { final: this.output.finalExtent() } });
  }

  override async copyAll(): Promise<void> {
    await super.copyAll();
    await this.outputCopier.catchUp();
  }

  override async stopCopying(): Promise<void> {
    await Promise.all([super.stopCopying(), this.outputCopier.stop()]);
  }

  resume(): void {
    if (!this.finished) {
      this.shell.commands.review();
      this.link.recover();
      this.visitors.resume();
    }
    this.react(false);
  }

  async refresh(): Promise<void> {
    await this.activity.refresh();
  }

  handlerFor(call: Call<HandledMethod>): Handler<HandledMethod, this> | undefined {
    checkConditions(call, this.description.pty, this.host.settings);
    return handlerIn(HANDLERS, call.method);
  }

  objectionTo(method: SessionMethod): HoldfastError | undefined {
    if (this.description.pty) return undefined;
    if (method === 'terminal.screen') return noScreen();
    if (this.finished || !['terminal.resize', 'terminal.exec', 'terminal.stdin'].includes(method))
      return undefined;
    const lacks = method === 'terminal.resize' ? 'size' : 'interactive shell';
    return new HoldfastError(
      'unsupported',
      `A session with pipes has no ${lacks}. Start it with a pty.`,
    );
  }

  whenReceiptsHold(): Promise<void> | undefined {
    return this.link.settled ? undefined : this.link.whenSettled();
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

  facts(): TerminalFacts {
    const { shell, command, pty } = this.description;
    const { rows, cols, exitCode, signal } = this.actor.context;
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

  protected override react(justFinished: boolean): void {
    if (justFinished && !this.neverRan) this.output.announceOffsets();
    this.outputCopier.stir();
    this.lease.review();
    this.monitors.review();
    super.react(justFinished);
  }
}
