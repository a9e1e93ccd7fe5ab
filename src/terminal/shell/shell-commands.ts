// The commands of a session's shell. This stores each one's start and end with their events, and
// withdraws an exec whose command does not start.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import type { Range } from '../../protocol/session.js';
import { SHELL_DIRECTORY } from '../../sandbox/mounts.js';
import type { SessionServices } from '../../session/session-services.js';
import { shellDirectory } from '../../store/layout.js';
import { fromDate, steadyNow } from '../../system/clock.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { atTime } from '../../system/timers.js';
import type { SessionOutput } from '../output/session-output.js';
import type { ShellState, TerminalEntry, TerminalStore } from '../stored-state.js';
import {
  finishedEvent,
  isInProgress,
  startedEvent,
  type CommandOutcome,
  type CommandRecord,
} from './command-record.js';
import { ShellFiles } from './shell-files.js';
import { nextPhase } from './shell-phase.js';
import { removeStdinPipe } from './stdin-pipe.js';

const MAX_COMMANDS = 100;

/** If a trigger has not started its command by then, the command's files are removed. */
const START_TIMEOUT_MS = 5000;

/** The shell may have read the files just before that, so the start mark gets this much longer. */
const WITHDRAWAL_MS = 500;

interface Deps {
  output: Pick<SessionOutput, 'logs' | 'scanned' | 'echoes' | 'behind' | 'failing'>;
  keeper: Pick<KeeperLink, 'request'>;
}

export class ShellCommands {
  #files?: ShellFiles;
  #cancelTimer?: () => void;

  constructor(
    private readonly store: TerminalStore,
    private readonly services: Pick<SessionServices, 'disk'>,
    private readonly deps: Deps,
  ) {}

  get files(): ShellFiles {
    const { markKey: key = '', sandbox, keepEnvironment } = this.store.description;
    const onHost = shellDirectory(this.store.directory);
    const setup = { directory: sandbox ? SHELL_DIRECTORY : onHost, key, keepEnvironment };
    return (this.#files ??= new ShellFiles(onHost, setup));
  }

  /** Oldest first. */
  get all(): CommandRecord[] {
    return [...this.store.journal.table('commands').values()];
  }

  /** The command in progress in the session's own shell. */
  get own(): CommandRecord | undefined {
    return this.find(this.store.state.shell.running);
  }

  /** The command in progress in a shell inside the session's own. */
  get nested(): CommandRecord | undefined {
    return this.find(this.store.state.shell.nested);
  }

  find(commandId: string | undefined): CommandRecord | undefined {
    return commandId ? this.store.journal.table('commands').get(commandId) : undefined;
  }

  /** The journal rows that store a record. If the table is full, they drop the oldest ended command. */
  rowsFor(record: CommandRecord): NonNullable<TerminalEntry['rows']> {
    const table = this.store.journal.table('commands');
    const full = table.size >= MAX_COMMANDS && !table.has(record.commandId);
    const oldest = full ? this.all.find((other) => !isInProgress(other)) : undefined;
    const row = ['commands', record.commandId, record] as const;
    return oldest ? [['commands', oldest.commandId], [...row]] : [[...row]];
  }

  /** `mark` is the range of the start mark, or where that mark must have been. */
  start(
    sent: CommandRecord,
    mark: Range,
    fields: Pick<CommandRecord, 'by' | 'startedAt'>,
  ): CommandRecord {
    const { store } = this;
    const { echoes } = this.deps.output;
    const record: CommandRecord = { ...sent, ...fields, status: 'running', start: mark.end };
    const shell = { ...store.state.shell, markedTo: mark.end };
    // An exec has claimed the shell when it was sent, unless it was given up since.
    if (record.commandId !== shell.nested && record.commandId !== shell.running) {
      shell.phase = nextPhase(shell.phase, { type: 'command_started' });
      shell.running = record.commandId;
    }
    const isExec = sent.op !== undefined;
    if (isExec) echoes.endTrigger({ start: sent.start, end: mark.end });
    store.emit([startedEvent(record)], {
      rows: this.rowsFor(record),
      set: { shell, ...(isExec && { echoes: echoes.echoes }) },
    });
    if (isExec) this.files.removeWrapper();
    this.reconcile();
    return record;
  }

  /** Ends a command, and any command nested in it. `shellChange` is stored atomically with that. */
  end(command: CommandRecord, outcome: CommandOutcome, shellChange?: Partial<ShellState>): void {
    const { store, nested } = this;
    const { commandId } = command;
    const { end, endedAt } = outcome;
    const isNested = commandId === nested?.commandId;
    if (nested && !isNested) this.end(nested, { status: 'unknown', end, endedAt });
    const started = command.status === 'running';
    const ended = store.state.shell.ended + Number(started);
    const record: CommandRecord = started
      ? { ...command, ...outcome, end: Math.max(command.start, end), ordinal: ended }
      : { ...command, status: outcome.status === 'dropped' ? 'dropped' : 'unknown', endedAt };
    if (!started) {
      this.deps.output.echoes.endTrigger();
      this.files.removeWrapper();
    }
    if (command.op !== undefined) this.files.removeCommand(commandId);
    // A suspended job needs its stdin again when it is resumed.
    if (command.piped && record.status !== 'stopped')
      removeStdinPipe(this.deps.keeper, store.directory, commandId);
    const freed = isNested ? { nested: undefined } : { running: undefined, suspending: undefined };
    store.emit(started ? [finishedEvent(record)] : [], {
      rows: this.rowsFor(record),
      set: { shell: { ...store.state.shell, ...shellChange, ...freed, ended }, question: null },
    });
    this.reconcile();
  }

  /** Ends a command whose end mark will never arrive. */
  endAsUnknown(command: CommandRecord, shellChange?: Partial<ShellState>): void {
    const end = this.deps.output.scanned;
    this.end(command, { status: 'unknown', end, endedAt: steadyNow() }, shellChange);
  }

  /** Drops the commands whose trigger the keeper never typed. */
  withdraw(isVoid: (op: number) => boolean): void {
    for (const command of [this.nested, this.own])
      if (command?.status === 'sent' && isVoid(command.op ?? 0)) this.#drop(command);
  }

  /** A command that ends the shell gets the shell's exit code. Without `exit`, the session was lost. */
  onShellEnded(exit: { exitCode?: number; signal?: string; at: number } | undefined): void {
    const { own, nested } = this;
    const exitCode = exit?.signal ? exitCodeForSignal(exit.signal) : exit?.exitCode;
    const [end, endedAt] = [this.deps.output.logs.stdout.end, fromDate(exit?.at ?? Infinity)];
    // After an exit all the output has been scanned, so a command with no start mark never ran.
    const status = !exit ? 'unknown' : own?.status === 'sent' ? 'dropped' : 'finished';
    if (own) this.end(own, { status, exitCode, end, endedAt });
    else if (nested) this.endAsUnknown(nested);
  }

  /** Sets the start timeout from the stored state. That is all that a restart needs. */
  reconcile(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    const sent = [this.nested, this.own].find((command) => command?.status === 'sent');
    if (!sent) return;
    this.deps.output.echoes.beginTrigger(sent.start);
    this.#afterTimeout(START_TIMEOUT_MS, () => {
      this.files.removeWrapper();
      this.files.removeCommand(sent.commandId);
      this.#afterTimeout(WITHDRAWAL_MS, () => {
        if (sent === this.own) this.#drop(sent);
        // A nested command is typed in full, so it may have run while a relay dropped its marks.
        else this.endAsUnknown(sent);
      });
    });
  }

  /** Only for a command that is known never to have run. */
  #drop(command: CommandRecord): void {
    const { phase, running } = this.store.state.shell;
    const shellChange =
      command.commandId === running ? { phase: nextPhase(phase, { type: 'command_dropped' }) } : {};
    const end = this.deps.output.scanned;
    this.end(command, { status: 'dropped', end, endedAt: steadyNow() }, shellChange);
  }

  /** Runs `action` after `ms`, and later if a mark could still be on its way from the keeper. */
  #afterTimeout(ms: number, action: () => void): void {
    const { store } = this;
    const { keeper, output } = this.deps;
    const cancel = atTime(steadyNow() + ms, async () => {
      const flushed = await keeper.request({ type: 'flush' }).then(
        ({ paused }) => !paused,
        () => false,
      );
      if (store.finished || this.#cancelTimer !== cancel) return;
      if (!flushed || output.behind || output.failing || this.services.disk.full)
        this.#afterTimeout(WITHDRAWAL_MS, action);
      else store.runInBackground(action, () => this.reconcile());
    });
    this.#cancelTimer = cancel;
  }
}
