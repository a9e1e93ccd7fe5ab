// The commands under way in a session's shell: each is sent, starts, and ends in one way or another.
import type { Range } from '../../protocol/session.js';
import { fromDate, steadyNow } from '../../system/clock.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { atTime } from '../../system/timers.js';
import { SHELL_DIRECTORY } from '../../sandbox/mounts.js';
import { ShellFiles } from './shell-files.js';
import { shellDirectory } from '../../store/layout.js';
import type { TerminalSession } from '../terminal-session.js';
import type { ShellState } from '../stored-state.js';
import {
  commandRows,
  finishedEvent,
  startedEvent,
  type CommandRecord,
  type CommandOutcome,
} from './command-history.js';
import { dropStdin } from './command-stdin.js';

/** A trigger that has not started its command by then is withdrawn. */
const START_MS = 5000;

/** The shell may have read the wrapper just before that. */
const WITHDRAWAL_MS = 500;

export class ShellCommands {
  #files?: ShellFiles;
  #cancelTimer?: () => void;

  constructor(private readonly session: TerminalSession) {}

  get files(): ShellFiles {
    const { directory, description } = this.session;
    const { markKey: key = '', sandbox, keepEnvironment } = description;
    const own = shellDirectory(directory);
    const setup = { directory: sandbox ? SHELL_DIRECTORY : own, key, keepEnvironment };
    return (this.#files ??= new ShellFiles(own, setup));
  }

  /** The one in the session's own shell. */
  get own(): CommandRecord | undefined {
    return this.find(this.session.stored.shell.running);
  }

  get nested(): CommandRecord | undefined {
    return this.find(this.session.stored.shell.nested);
  }

  find(commandId: string | undefined): CommandRecord | undefined {
    return commandId ? this.session.journal.table('commands').get(commandId) : undefined;
  }

  /** `mark` is its first, or where that must have been. */
  start(
    sent: CommandRecord,
    mark: Range,
    fields: Partial<CommandRecord>,
    shell: Partial<ShellState>,
  ): CommandRecord {
    const { session } = this;
    const record: CommandRecord = { ...sent, ...fields, status: 'running', start: mark.end };
    const { echoes } = session.output;
    const triggered = sent.op !== undefined;
    if (triggered) echoes.endTrigger({ start: sent.start, end: mark.end });
    session.emit([startedEvent(record)], {
      rows: commandRows(session, record),
      set: {
        shell: { ...session.stored.shell, ...shell },
        ...(triggered && { echoes: echoes.echoes }),
      },
    });
    if (triggered) this.files.removeWrapper();
    this.reconcile();
    return record;
  }

  /** A command that is nested in it can't outlast it. */
  end(under: CommandRecord, ending: CommandOutcome, shell: Partial<ShellState> = {}): void {
    const { session, nested } = this;
    const isNested = under.commandId === nested?.commandId;
    if (nested && !isNested)
      this.end(nested, { status: 'unknown', end: ending.end, endedAt: ending.endedAt });
    const started = under.status === 'running';
    const ended = session.stored.shell.ended + Number(started);
    const record: CommandRecord = started
      ? { ...under, ...ending, end: Math.max(under.start, ending.end), ordinal: ended }
      : {
          ...under,
          status: ending.status === 'dropped' ? 'dropped' : 'unknown',
          endedAt: ending.endedAt,
        };
    if (!started) {
      session.output.echoes.endTrigger();
      this.files.removeWrapper();
    }
    if (under.op !== undefined) this.files.removeCommand(under.commandId);
    // A suspended job goes on reading once it is resumed.
    if (under.piped && record.status !== 'stopped') dropStdin(session, under.commandId);
    const freed = isNested ? { nested: undefined } : { running: undefined, suspending: undefined };
    session.emit(started ? [finishedEvent(record)] : [], {
      rows: commandRows(session, record),
      set: { shell: { ...session.stored.shell, ...shell, ...freed, ended }, question: null },
    });
    this.reconcile();
  }

  /** Gives the command up, since no mark will say how it ended. */
  lose(under: CommandRecord, shell?: Partial<ShellState>): void {
    this.#giveUp(under, 'unknown', shell);
  }

  /** `dropped` takes proof that the command never ran. */
  #giveUp(under: CommandRecord, status: 'unknown' | 'dropped', shell?: Partial<ShellState>): void {
    this.end(under, { status, end: this.session.output.scanned, endedAt: steadyNow() }, shell);
  }

  /** For operations that the keeper did not carry out. */
  withdraw(isVoid: (op: number) => boolean): void {
    const { nested, own } = this;
    const unsent = (each?: CommandRecord): each is CommandRecord =>
      each?.status === 'sent' && isVoid(each.op ?? 0);
    if (unsent(nested)) this.#giveUp(nested, 'dropped');
    if (unsent(own)) this.#giveUp(own, 'dropped', { phase: 'unhooked' });
  }

  /** The shell's own status is that of the command that ended it. */
  shellEnded(exit: { exitCode?: number; signal?: string; at: number } | undefined): void {
    const { session, own } = this;
    const exitCode = exit?.signal ? exitCodeForSignal(exit.signal) : exit?.exitCode;
    const [end, endedAt] = [session.output.logs.stdout.end, fromDate(exit?.at ?? Infinity)];
    // With an exit, all the output has been seen, and a command prints its mark before it runs.
    const status = !exit ? 'unknown' : own?.status === 'sent' ? 'dropped' : 'finished';
    if (own) this.end(own, { status, exitCode, end, endedAt });
    else if (this.nested) this.lose(this.nested);
  }

  /** It goes by what is stored, so a restart needs nothing else. */
  reconcile(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    const sent = [this.nested, this.own].find((each) => each?.status === 'sent');
    if (!sent) return;
    this.session.output.echoes.beginTrigger(sent.start);
    this.#after(START_MS, () => {
      this.files.removeWrapper();
      this.files.removeCommand(sent.commandId);
      this.#after(WITHDRAWAL_MS, () => {
        // A nested command was typed whole, and a program in between may have dropped its marks.
        if (sent === this.own) this.#giveUp(sent, 'dropped', { phase: 'unhooked' });
        else this.lose(sent);
      });
    });
  }

  /** The mark may have been printed, and be held up on its way. */
  #after(ms: number, step: () => void): void {
    const { session } = this;
    const cancel = atTime(steadyNow() + ms, async () => {
      const { link, output, host } = session;
      const flushed = await link.request({ type: 'flush' }).then(
        ({ paused }) => !paused,
        () => false,
      );
      if (session.finished || this.#cancelTimer !== cancel) return;
      if (!flushed || output.behind || output.failing || host.disk.full)
        this.#after(WITHDRAWAL_MS, step);
      else session.runInBackground(step, () => this.reconcile());
    });
    this.#cancelTimer = cancel;
  }
}
