// Tracks a terminal's current directory and command. A hooked shell's marks report them. Otherwise the
// kernel is asked, but only when a caller wants the facts and the job has done something since.
import { realpath } from 'node:fs/promises';
import { CURRENT_COMMAND_LENGTH } from '../../protocol/defaults.js';
import { steadyNow } from '../../system/clock.js';
import { coalesceCalls } from '../../system/coalesce.js';
import { platform } from '../../system/platform/index.js';
import { readArguments, readStat, type ProcessStat } from '../../system/process-identity.js';
import { waitAtMost } from '../../system/timers.js';
import { headOf } from '../../system/truncate-text.js';
import type { SessionOutput } from '../output/session-output.js';
import type { SessionProgram } from '../process/session-program.js';
import type { ShellCommands } from '../shell/shell-commands.js';
import type { ShellTracker } from '../shell/shell-tracker.js';
import type { TerminalStore } from '../stored-state.js';
import type { ActivityWatch } from './activity-watch.js';

/** How long a caller waits for the kernel's answer. A directory may be on a mount that hangs. */
const READ_TIMEOUT_MS = 500;

/** Nothing samples a job on pipes, so a silent change shows after at most this long. */
const PIPES_MAX_AGE_MS = 5000;

/** What Linux appends to the path of a directory that has been removed. */
const DELETED = ' (deleted)';

interface Deps {
  shell: Pick<ShellTracker, 'certainlyAtPrompt' | 'kind'>;
  commands: Pick<ShellCommands, 'all' | 'own' | 'nested'>;
  activity: Pick<ActivityWatch, 'invalidatedAt' | 'sampledAt'>;
  output: Pick<SessionOutput, 'lastActive'>;
  program: Pick<SessionProgram, 'pid' | 'arguments' | 'foregroundJob'>;
}

interface Reading {
  at: number;
  /** How many of the shell's commands had ended. */
  ended: number;
  directory?: string;
  command?: string;
  /** The job was started by a shell inside the session's own, which prints no marks. */
  indirect?: boolean;
}

export class Foreground {
  #reading?: Reading;
  #marked?: { ended: number; finished: boolean; directory?: string };
  #read?: () => Promise<void>;

  constructor(
    private readonly store: Pick<TerminalStore, 'description' | 'state' | 'finished' | 'healthy'>,
    private readonly deps: Deps,
  ) {}

  get directory(): string {
    const { description, finished, healthy } = this.store;
    if (!healthy) return description.cwd;
    // Only stored values count for a finished session, so that a reload changes nothing.
    const reading = finished ? undefined : this.#reading;
    const marked = this.#isCurrent(reading) ? undefined : this.#markedDirectory;
    return marked ?? reading?.directory ?? this.#markedDirectory ?? description.cwd;
  }

  get command(): string | undefined {
    const { description, finished, healthy } = this.store;
    if (finished || !healthy) return undefined;
    const { own, nested } = this.deps.commands;
    const reading = this.#isCurrent(this.#reading) ? this.#reading : undefined;
    const marked = nested?.command || (reading?.indirect ? undefined : own?.command);
    const command = marked || (reading ? reading.command : description.command);
    return command && headOf(command, CURRENT_COMMAND_LENGTH);
  }

  /** Does nothing for a session that has been idle since the last call. */
  async refresh(): Promise<void> {
    if (!this.#isStale) return;
    // A failure, such as a shortage of descriptors, leaves the last reading in place.
    this.#read ??= coalesceCalls(() => this.#takeReading().catch(() => {}));
    await waitAtMost(READ_TIMEOUT_MS, this.#read());
  }

  #isCurrent(reading: Reading | undefined): boolean {
    return reading?.ended === this.store.state.shell.ended;
  }

  get #isStale(): boolean {
    const { store } = this;
    const { shell, activity, output } = this.deps;
    if (store.finished || !store.healthy) return false;
    if (shell.certainlyAtPrompt && !this.#isCurrent(this.#reading) && this.#markedDirectory)
      return false;
    const at = this.#reading?.at ?? 0;
    if (!store.description.pty && steadyNow() - at > PIPES_MAX_AGE_MS) return true;
    return Math.max(activity.invalidatedAt, activity.sampledAt, output.lastActive) >= at;
  }

  /** The shell's directory after the last command that ended, if its mark had one. */
  get #markedDirectory(): string | undefined {
    const { ended } = this.store.state.shell;
    const { finished } = this.store;
    if (this.#marked?.ended !== ended || this.#marked.finished !== finished) {
      // A command that ended the shell has no mark, and left the directory of the one before it.
      const last = this.deps.commands.all.findLast(({ ordinal, cwd }) =>
        finished ? cwd : ordinal === ended,
      );
      this.#marked = { ended, finished, directory: last?.cwd };
    }
    return this.#marked.directory;
  }

  async #takeReading(): Promise<void> {
    const { program, shell } = this.deps;
    const { description, state } = this.store;
    const [at, ended] = [steadyNow(), state.shell.ended];
    const leader = await this.#findLeader();
    const args = program.arguments;
    // Until its exec, the process is a copy of the keeper.
    if (!leader || args.length === 0) return;
    const isProgram = leader.pid === program.pid;
    const ownCommand = (): string | undefined =>
      shell.kind ? undefined : (description.command ?? args.join(' '));
    const command = isProgram ? ownCommand() : readArguments(leader.pid)?.join(' ') || leader.name;
    // The directory of another user's process, such as sudo, is hidden.
    const physical =
      (await platform.directorySoon(leader.pid)) ?? (await platform.directorySoon(program.pid));
    this.#reading = {
      at,
      ended,
      directory: physical && (await this.#asTheUserKnowsIt(physical)),
      command: command && headOf(command, CURRENT_COMMAND_LENGTH),
      indirect: !isProgram && leader.parent !== program.pid,
    };
  }

  /** The first process of the foreground job. */
  async #findLeader(): Promise<ProcessStat | undefined> {
    const { program } = this.deps;
    // With /proc, the terminal's foreground group names its leader, which saves listing processes.
    const own = platform.hasProc ? readStat(program.pid) : undefined;
    if (own && (own.foreground < 1 || own.foreground === own.group)) return own;
    const leader = own && readStat(own.foreground);
    if (leader && !leader.zombie) return leader;
    const job = await program.foregroundJob();
    return job.find(({ pid, group }) => pid === group) ?? job[0] ?? own;
  }

  /** The kernel resolves symbolic links, and a shell's `pwd` does not. */
  async #asTheUserKnowsIt(physical: string): Promise<string> {
    const resolve = (path: string): Promise<string | undefined> =>
      realpath(path).catch(() => undefined);
    const known = this.#markedDirectory ?? this.store.description.cwd;
    if (known === physical || (await resolve(known)) === physical) return known;
    const isDeleted = physical.endsWith(DELETED) && !(await resolve(physical));
    return isDeleted ? physical.slice(0, -DELETED.length) : physical;
  }
}
