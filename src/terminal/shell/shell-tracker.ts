// Tracks a session's shell. It turns the shell's marks, and the kernel's view of the process, into
// inputs for machines/shell.ts and into the starts and ends of commands.
import type { Activity, Range } from '../../protocol/session.js';
import { printedAt } from '../../store/timing-reader.js';
import { fromDate, steadyNow } from '../../system/clock.js';
import { readArguments, readStat } from '../../system/process-identity.js';
import type { JobSample } from '../activity/job-probe.js';
import { lastLine } from '../output/recent-text.js';
import type { SessionOutput } from '../output/session-output.js';
import type { SessionProgram } from '../process/session-program.js';
import type { ShellState, TerminalStore } from '../stored-state.js';
import { newCommand, type CommandRecord } from './command-record.js';
import { interactiveKindOf, shellKindOf, type ShellKind } from './dialects.js';
import { parseMark, type LineContent, type Mark } from './marks.js';
import type { ShellCommands } from './shell-commands.js';
import { nextPhase } from './shell-phase.js';
import { willLoadHooks } from './startup.js';
import { NOTHING_TYPED } from './typed-input.js';

/** An interrupted command that has printed no mark after this much silence never will. */
const MARK_OVERDUE_MS = 1000;

/** 128 plus each stopping signal, on Linux and on macOS. */
const STOPPED_EXIT_CODES = [145, 146, 147, 148, 149, 150];

type MarkOf<Kind> = Extract<Mark, { kind: Kind }>;

interface Deps {
  commands: Pick<
    ShellCommands,
    'all' | 'own' | 'nested' | 'find' | 'start' | 'end' | 'endAsUnknown'
  >;
  output: Pick<SessionOutput, 'logs' | 'scanner' | 'scanned' | 'recoveredTo' | 'lastActive'>;
  program: Pick<SessionProgram, 'pid' | 'arguments'>;
}

interface ShellListener {
  /** A mark has changed the stored state. */
  onMarkApplied(): void;
  onPrompt(): void;
  /** The line editor has reported what its line contains. */
  onLineReport(content: LineContent): void;
}

export class ShellTracker {
  #mayHaveInput: boolean;
  #interruptedAt = Infinity;

  constructor(
    private readonly store: TerminalStore,
    private readonly deps: Deps,
    private readonly listener: ShellListener,
  ) {
    // The flag is not stored, so a session that was loaded must assume input.
    this.#mayHaveInput = store.chart.lifecycle !== 'created';
  }

  get state(): ShellState {
    return this.store.state.shell;
  }

  /** According to its marks, the shell is at its prompt. */
  get atPrompt(): boolean {
    return this.state.phase === 'prompt' && !this.store.state.typed.entered;
  }

  /** The marks are enough, and the kernel need not be asked. */
  get certainlyAtPrompt(): boolean {
    return this.atPrompt && !this.#mayHaveInput && !this.state.nested;
  }

  /** Input may have been sent since the last trigger, so the marks may not show everything. */
  get mayHaveInput(): boolean {
    return this.#mayHaveInput;
  }

  /** The shell is at a prompt whose line editor has the hooks' key bindings. */
  get hasKeys(): boolean {
    return this.state.phase === 'prompt' && this.state.keys === true;
  }

  /** Absent unless the session's process is currently an interactive shell. */
  get kind(): ShellKind | undefined {
    const args = this.deps.program.arguments;
    const { shell, hooked } = this.store.description;
    // `ps` can't distinguish a space in the shell's path from a space between arguments.
    const isSplit = hooked && shell?.includes(' ') && args.join(' ').startsWith(`${shell} -`);
    return isSplit ? shellKindOf(shell ?? '') : interactiveKindOf(args);
  }

  /** Identifies the process image, so it changes when the shell execs another program. */
  get image(): number | undefined {
    return readStat(this.deps.program.pid, { fresh: true })?.image;
  }

  onInput({ interrupt = false } = {}): void {
    this.#mayHaveInput = true;
    if (interrupt) this.#interruptedAt = steadyNow();
  }

  /** The state to store with input that may suspend the running command. */
  stateAfterSuspend(): { shell?: ShellState } {
    return this.state.running ? { shell: { ...this.state, suspending: true } } : {};
  }

  /** An exec's trigger has been typed, on a line that was known to be empty. */
  onTriggerTyped({ nested }: { nested: boolean }): void {
    this.#mayHaveInput = nested;
    this.#interruptedAt = Infinity;
  }

  /** The line editor has reported an empty line, and no input has been sent since. */
  onLineEmpty(): void {
    this.store.commit({ set: { typed: NOTHING_TYPED } });
    this.#mayHaveInput = false;
  }

  /** Idempotent: after a failure or a restart, the same mark is passed in again. */
  handleMark(body: string, range: Range): void {
    const { journal, description } = this.store;
    const { commands } = this.deps;
    const mark = range.end > this.state.markedTo && parseMark(body, description.markKey ?? '');
    if (!mark) return;
    if (mark.kind === 'line') return this.listener.onLineReport(mark.content);
    const exec = commands.find(mark.commandId);
    const appendsBefore = journal.appends;
    if (exec) this.#handleExecMark(exec, mark, range);
    // While an exec is in progress, only marks with its id count.
    else if (commands.own?.op === undefined && !mark.commandId) this.#handlePlainMark(mark, range);
    if (journal.appends !== appendsBefore) this.listener.onMarkApplied();
  }

  /**
   * Returns the activity that a sample means for this shell. This also notices a shell that has
   * lost its hooks.
   */
  interpret(sample: JobSample): Activity {
    const { store } = this;
    const { commands, output } = this.deps;
    const { activity } = sample;
    // Plain sh marks no typed command. But it reads a block at its prompt, and single bytes in `read`.
    const shellWaits = sample.leaderWaits && !(sample.readsBytesOfLine && this.kind === 'sh');
    const { own, nested } = commands;
    const overdue =
      steadyNow() - Math.max(this.#interruptedAt, output.lastActive) >= MARK_OVERDUE_MS;
    if (nested?.status === 'running' && overdue && activity.state !== 'busy')
      commands.endAsUnknown(nested);
    if (this.atPrompt && (shellWaits || activity.state === 'unknown') && !nested) {
      return { state: 'prompt', confidence: shellWaits ? 'certain' : 'likely' };
    }
    if (!shellWaits || nested || own?.status === 'sent' || !this.kind) return activity;
    this.#onWaitsForInput(overdue);
    if (this.state.phase !== 'unhooked') return activity;
    // No prompt mark is going to clear `entered`.
    const { typed } = store.state;
    if (typed.entered) store.commit({ set: { typed: { ...typed, entered: false } } });
    return { state: 'prompt', confidence: 'likely' };
  }

  #onWaitsForInput(overdue: boolean): void {
    const { state } = this;
    const { commands, output, program } = this.deps;
    const replaced = state.image !== undefined && state.image !== readStat(program.pid)?.image;
    // A start-up file may use the line editor for a question of its own, before the hooks load.
    const editing =
      output.scanner?.modes.bracketedPaste === true &&
      !willLoadHooks(readArguments(program.pid) ?? [], state.by !== undefined);
    const phase = nextPhase(state.phase, { type: 'waits_for_input', replaced, overdue, editing });
    if (phase === state.phase && !replaced) return;
    const change = { phase, image: undefined };
    const { own } = commands;
    if (!own) return this.#save(change);
    if (!replaced) return commands.endAsUnknown(own, change);
    // The command was a successful `exec` of another shell.
    const end = output.scanned;
    commands.end(own, { status: 'finished', exitCode: 0, end, endedAt: steadyNow() }, change);
  }

  #save(change: Partial<ShellState>): void {
    this.store.commit({ set: { shell: { ...this.state, ...change } } });
  }

  #handleExecMark(record: CommandRecord, mark: Mark, range: Range): void {
    const { commands } = this.deps;
    if (mark.kind !== 'start' && mark.kind !== 'end') return;
    // Even a dropped command may start, if the shell had already read its wrapper.
    const revived = record.status === 'dropped' && mark.kind === 'start' && !commands.own;
    if (record.status === 'sent' || revived) {
      // An end mark can come first if the start mark was evicted or never printed.
      const startMark = mark.kind === 'start' ? range : { start: record.start, end: record.start };
      const startedAt = this.#timeOf(startMark, record.startedAt);
      record = commands.start(record, startMark, { by: mark.by, startedAt });
    }
    if (mark.kind === 'end' && record.status === 'running' && mark.by === record.by)
      this.#endCommand(record, mark, range);
  }

  /** A mark without a command id: a prompt, or the start or end of a command that was typed. */
  #handlePlainMark(mark: Mark, range: Range): void {
    const { by } = this.state;
    const { own } = this.deps.commands;
    // A child shell can inherit the hooks, and marks with its own pid.
    if (by !== undefined && mark.by !== by) return;
    if (mark.kind === 'start') this.#startTypedCommand(mark, range);
    else if (mark.kind === 'prompt' || mark.kind === 'continuation') this.#onPrompt(mark, range);
    else if (mark.kind === 'end' && own) this.#endCommand(own, mark, range);
    // Before the first prompt, an end mark shows how far the start-up has come. See `willLoadHooks`.
    else if (by === undefined) this.#save({ by: mark.by, markedTo: range.end });
  }

  #startTypedCommand(mark: MarkOf<'start'>, range: Range): void {
    const { store } = this;
    const { commands } = this.deps;
    const { own: previous, nested } = commands;
    if (nested) return;
    // bash shows no prompt between pasted commands, so this mark also ends the previous one.
    const exitCode = mark.previousExitCode;
    if (previous && exitCode !== undefined) this.#endCommand(previous, { exitCode }, range);
    else if (previous) commands.endAsUnknown(previous);
    const { typed } = store.state;
    if (typed.continued) store.commit({ set: { typed: { ...typed, continued: false } } });
    const text = mark.text || this.#repeatedCommand(range);
    const record = newCommand(text, { status: 'sent', start: range.end });
    this.#interruptedAt = Infinity;
    commands.start(record, range, { by: mark.by, startedAt: this.#timeOf(range, 0) });
  }

  #onPrompt(mark: MarkOf<'prompt' | 'continuation'>, range: Range): void {
    const { store } = this;
    const { commands } = this.deps;
    const continued = mark.kind === 'continuation';
    const { own } = commands;
    if (own && continued) return;
    if (own) commands.endAsUnknown(own);
    const { typed, lastWrite, shell } = store.state;
    // A line that was entered after this prompt was printed has yet to run.
    const entered = continued || (typed.entered && range.start < lastWrite.cursor);
    const keys = continued ? shell.keys : mark.keys;
    this.listener.onPrompt();
    const phase = nextPhase(shell.phase, { type: 'prompt_shown' });
    const sameShell = phase === shell.phase && keys === shell.keys;
    const sameLine = entered === typed.entered && continued === (typed.continued ?? false);
    if (sameShell && sameLine) return;
    const image = shell.image ?? this.image;
    store.commit({
      set: {
        shell: { ...shell, phase, markedTo: range.end, by: mark.by, keys, image },
        typed: { ...typed, entered, continued },
      },
    });
  }

  #endCommand(
    record: CommandRecord,
    { exitCode, stoppedJobs, cwd }: Pick<MarkOf<'end'>, 'exitCode' | 'stoppedJobs' | 'cwd'>,
    range: Range,
  ): void {
    const { state } = this;
    // When a job is suspended, the shell runs the rest of the list and reports the last exit code.
    const newlyStopped =
      state.suspending && stoppedJobs?.some((job) => !state.stoppedJobs.includes(job));
    const suspended =
      newlyStopped || (Boolean(stoppedJobs?.length) && STOPPED_EXIT_CODES.includes(exitCode));
    const result = suspended
      ? ({ status: 'stopped' } as const)
      : ({ status: 'finished', exitCode } as const);
    const shellChange: Partial<ShellState> = { markedTo: range.end };
    if (record.commandId !== state.nested) {
      shellChange.phase = nextPhase(state.phase, { type: 'command_ended' });
      shellChange.stoppedJobs = stoppedJobs ?? state.stoppedJobs;
    }
    const endedAt = this.#timeOf(range, record.startedAt);
    this.deps.commands.end(record, { ...result, cwd, end: range.start, endedAt }, shellChange);
  }

  /**
   * bash reports no text for a command that it leaves out of its history, such as a repeat of the
   * last one.
   */
  #repeatedCommand(mark: Range): string {
    const { commands, output } = this.deps;
    const last = commands.all.findLast(({ op, command }) => op === undefined && command)?.command;
    return last && lastLine(output.logs.stdout, mark.start).endsWith(last) ? last : '';
  }

  /** A mark that was printed while the supervisor was down gets its time from the timing file. */
  #timeOf({ start, end }: Range, notBefore: number): number {
    if (end > this.deps.output.recoveredTo) return steadyNow();
    return Math.max(notBefore, fromDate(printedAt(this.store.directory, start) ?? Infinity));
  }
}
