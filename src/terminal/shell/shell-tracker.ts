// Where a session's shell stands, from its marks, from what is typed at it, and from the kernel.
import type { Activity, Range } from '../../protocol/session.js';
import { printedAt } from '../../store/timing-reader.js';
import { fromDate, steadyNow } from '../../system/clock.js';
import { readArguments, readStat } from '../../system/process-identity.js';
import type { JobSample } from '../activity/job-probe.js';
import { interactiveKindOf, shellKindOf, type ShellKind } from './dialects.js';
import { parseMark, type Mark } from './marks.js';
import { willLoadHooks } from './startup.js';
import { NOTHING_TYPED } from './typed-input.js';
import { lastLine } from '../activity/questions.js';
import type { TerminalSession } from '../terminal-session.js';
import type { ShellState } from '../stored-state.js';
import { newCommand, type CommandRecord } from './command-history.js';
import { ExecQueue } from './exec-queue.js';
import { ShellCommands } from './shell-commands.js';
import { ShellEnvironment } from './shell-environment.js';
import { ShellLine } from './shell-line.js';

/** A command that was interrupted and has sent no mark in this much silence never will. */
const LOST_AFTER_MS = 1000;

/** 128 plus a stopping signal, on Linux and on macOS. */
const STOP_STATUSES = [145, 146, 147, 148, 149, 150];

type Marked<Kind> = Extract<Mark, { kind: Kind }>;

export class ShellTracker {
  readonly commands: ShellCommands;
  readonly line: ShellLine;
  readonly environment: ShellEnvironment;
  readonly queue = new ExecQueue(() => this.session.changed.notify());
  /** Input has come since the last trigger, so the marks may not be the whole story. */
  #doubted: boolean;
  #interruptedAt = Infinity;

  constructor(private readonly session: TerminalSession) {
    this.commands = new ShellCommands(session);
    this.line = new ShellLine(session);
    this.environment = new ShellEnvironment(session);
    this.#doubted = session.chart.lifecycle !== 'created';
  }

  get state(): ShellState {
    return this.session.stored.shell;
  }

  /** By its marks, it is at its prompt. */
  get ready(): boolean {
    return this.state.phase === 'prompt' && !this.session.stored.typed.entered;
  }

  get surelyReady(): boolean {
    return this.ready && !this.#doubted && !this.state.nested;
  }

  get doubted(): boolean {
    return this.#doubted;
  }

  get hasKeys(): boolean {
    return this.state.phase === 'prompt' && this.state.keys === true;
  }

  /** Absent unless the session's process is now an interactive shell. */
  get kind(): ShellKind | undefined {
    const { description, program } = this.session;
    const args = program.arguments;
    const { shell, hooked } = description;
    // `ps` can't tell a space in the shell's path from one between arguments.
    const isSplit = hooked && shell?.includes(' ') && args.join(' ').startsWith(`${shell} -`);
    return isSplit ? shellKindOf(shell ?? '') : interactiveKindOf(args);
  }

  get image(): number | undefined {
    return readStat(this.session.program.pid, { fresh: true })?.image;
  }

  doubt({ interrupt = false } = {}): void {
    this.#doubted = true;
    if (interrupt) this.#interruptedAt = steadyNow();
  }

  /** What to store with input that may suspend the running command. */
  suspension(): { shell?: ShellState } {
    return this.state.running ? { shell: { ...this.state, suspending: true } } : {};
  }

  /** A trigger has been typed, on a line known to be empty. */
  triggered({ nested }: { nested: boolean }): void {
    this.#doubted = nested;
    this.#interruptedAt = Infinity;
  }

  /** The editor has said so, after the last input. */
  lineIsEmpty(): void {
    this.session.commit({ set: { typed: NOTHING_TYPED } });
    this.#doubted = false;
  }

  /** If it throws, it is given the same mark again. */
  takeMark(body: string, at: Range): void {
    const { description, activity } = this.session;
    const mark = at.end > this.state.markedTo && parseMark(body, description.markKey ?? '');
    if (!mark) return;
    if (mark.kind === 'line') return this.line.takeAnswer(mark);
    const { own, nested } = this.commands;
    const named = this.commands.find(mark.commandId);
    const before = this.session.journal.appends;
    if (named) this.#takeNamed(named, mark, at);
    // While an exec is under way, only its own marks count.
    else if (own?.op === undefined && !mark.commandId) this.#takeUnnamed(mark, at, own, nested);
    if (this.session.journal.appends !== before) activity.invalidate();
  }

  /** The activity, given the kernel's verdict. This is how a shell that lost its hooks is noticed. */
  interpret({ activity, ...leader }: JobSample): Activity {
    const { session, commands } = this;
    // A plain sh marks no typed command. But at its prompt it reads a block, and for `read` a byte.
    const leaderWaits = leader.leaderWaits && !(leader.readsBytesOfLine && this.kind === 'sh');
    const { own, nested } = commands;
    const silent = steadyNow() - Math.max(this.#interruptedAt, session.lastActive) >= LOST_AFTER_MS;
    if (nested?.status === 'running' && silent && activity.state !== 'busy') commands.lose(nested);
    if (this.ready && (leaderWaits || activity.state === 'unknown') && !nested) {
      return { state: 'prompt', confidence: leaderWaits ? 'certain' : 'likely' };
    }
    if (!leaderWaits || nested || own?.status === 'sent' || !this.kind) return activity;
    const { phase, image } = this.state;
    const replaced = image !== undefined && image !== readStat(session.program.pid)?.image;
    const unhooked = { phase: 'unhooked', image: undefined } as const;
    // A start-up file may use the line editor for a question of its own.
    const editing =
      session.output.scanner?.modes.bracketedPaste &&
      !willLoadHooks(readArguments(session.program.pid) ?? [], this.state.by !== undefined);
    if (own && replaced) {
      commands.end(
        own,
        { status: 'finished', exitCode: 0, end: session.output.scanned, endedAt: steadyNow() },
        unhooked,
      );
    } else if (own && silent) commands.lose(own, unhooked);
    else if (
      !own &&
      (replaced || phase === 'returning' || (phase === 'starting' && (editing || silent)))
    )
      this.#set(unhooked);
    if (this.state.phase !== 'unhooked') return activity;
    const { typed } = session.stored;
    if (typed.entered) session.commit({ set: { typed: { ...typed, entered: false } } });
    return { state: 'prompt', confidence: 'likely' };
  }

  #set(change: Partial<ShellState>): void {
    this.session.commit({ set: { shell: { ...this.state, ...change } } });
  }

  #takeNamed(record: CommandRecord, mark: Mark, at: Range): void {
    const { commands, state } = this;
    const isNested = record.commandId === state.nested;
    if (mark.kind !== 'start' && mark.kind !== 'end') return;
    // Even one that was given up may start, if the shell had read its wrapper.
    const revived = record.status === 'dropped' && mark.kind === 'start' && !commands.own;
    if (record.status === 'sent' || revived) {
      const first = mark.kind === 'start' ? at : { start: record.start, end: record.start };
      const slot = isNested ? {} : ({ phase: 'running', running: record.commandId } as const);
      const fields = { by: mark.by, startedAt: this.#timeOf(first, record.startedAt) };
      record = commands.start(record, first, fields, { ...slot, markedTo: first.end });
    }
    if (mark.kind === 'end' && record.status === 'running' && mark.by === record.by)
      this.#end(record, mark, at);
  }

  #takeUnnamed(mark: Mark, at: Range, typedCommand?: CommandRecord, nested?: CommandRecord): void {
    const { session, commands, state } = this;
    const { typed, lastWrite } = session.stored;
    if (mark.by !== (state.by ?? mark.by)) return;
    if (mark.kind === 'end' && typedCommand) return this.#end(typedCommand, mark, at);
    if (mark.kind === 'start') {
      if (nested) return;
      // bash shows no prompt between pasted commands.
      if (typedCommand && mark.statusBefore === undefined) commands.lose(typedCommand);
      else if (typedCommand) this.#end(typedCommand, { status: mark.statusBefore ?? 0 }, at);
      if (typed.continued) session.commit({ set: { typed: { ...typed, continued: false } } });
      const record = newCommand(mark.text || this.#repeated(at), { status: 'sent', start: at.end });
      this.#interruptedAt = Infinity;
      const shell = { phase: 'running', running: record.commandId, markedTo: at.end } as const;
      return void commands.start(
        record,
        at,
        { by: mark.by, startedAt: this.#timeOf(at, 0) },
        shell,
      );
    }
    if (mark.kind === 'end' && state.by === undefined) this.#set({ by: mark.by, markedTo: at.end });
    if (mark.kind === 'end' || mark.kind === 'line') return;
    const continued = mark.kind === 'continuation';
    if (typedCommand && continued) return;
    if (typedCommand) commands.lose(typedCommand);
    const entered = continued || (typed.entered && at.start < lastWrite.cursor);
    const keys = continued ? state.keys : mark.keys;
    this.line.forget();
    if (
      state.phase === 'prompt' &&
      keys === state.keys &&
      entered === typed.entered &&
      continued === (typed.continued ?? false)
    )
      return;
    const shell = {
      ...this.state,
      phase: 'prompt',
      markedTo: at.end,
      by: mark.by,
      keys,
      image: state.image ?? this.image,
    } as const;
    session.commit({ set: { shell, typed: { ...typed, entered, continued } } });
  }

  #end(
    record: CommandRecord,
    { status, stopped, cwd }: Pick<Marked<'end'>, 'status' | 'stopped' | 'cwd'>,
    at: Range,
  ): void {
    const { state } = this;
    const isNested = record.commandId === state.nested;
    // A shell goes on to the next command of a list when one is suspended, and gives that one's status.
    const newlyStopped =
      state.suspending && stopped?.some((job) => !state.stoppedJobs.includes(job));
    const suspended = newlyStopped || (Boolean(stopped?.length) && STOP_STATUSES.includes(status));
    const outcome = suspended
      ? ({ status: 'stopped' } as const)
      : ({ status: 'finished', exitCode: status } as const);
    const shell = isNested
      ? {}
      : ({ phase: 'returning', stoppedJobs: stopped ?? state.stoppedJobs } as const);
    const endedAt = this.#timeOf(at, record.startedAt);
    this.commands.end(
      record,
      { ...outcome, cwd, end: at.start, endedAt },
      { ...shell, markedTo: at.end },
    );
  }

  /** bash gives no text for a command that its history leaves out, as it may a repeat of the last. */
  #repeated(at: Range): string {
    const history = [...this.session.journal.table('commands').values()];
    const last = history.findLast(({ op, command }) => op === undefined && command)?.command;
    return last && lastLine(this.session, at.start).endsWith(last) ? last : '';
  }

  /** A mark that was printed while the supervisor was away is dated from the timing file. */
  #timeOf({ start, end }: Range, notBefore: number): number {
    const { output, directory } = this.session;
    if (end > output.recoveredTo) return steadyNow();
    return Math.max(notBefore, fromDate(printedAt(directory, start) ?? Infinity));
  }
}
