// The program that a session was started for. In a sandbox, bubblewrap's processes stand above it.
import {
  readArguments,
  readDirectory,
  readProc,
  readStat,
  type ProcessStat,
} from '../../system/process-identity.js';
import { foregroundJob } from '../activity/job-probe.js';
import { unwrapEnvironment, wrapperDepth } from '../../sandbox/bubblewrap.js';
import type { TerminalSession } from '../terminal-session.js';

type Environment = Record<string, string>;

/** What a child is called before it runs its program. On macOS node-pty starts it through a helper. */
const LAUNCHERS = ['hf-keeper', 'spawn-helper'];

export class SessionProgram {
  /** From the session's first process down to the program, as far as they have come to be. */
  #line: number[] = [];
  /** A keeper that is paused is asked once, however many checks give up on it. */
  #asking?: Promise<Environment | undefined>;

  constructor(private readonly session: TerminalSession) {}

  /** 0 while there is none. */
  get pid(): number {
    return this.#descend()[this.#depth] ?? 0;
  }

  /** A process that is on its sandbox's network. Absent while there is none. */
  get networkHolder(): number | undefined {
    return this.pid > 0 && !this.session.finished ? this.#line[1] : undefined;
  }

  get arguments(): string[] {
    return (this.#hasRun() && readArguments(this.pid)) || [];
  }

  get directory(): string {
    // Just after its fork, it is still in its keeper's directory.
    const moved = this.#hasRun() ? readDirectory(this.pid) : undefined;
    return moved ?? this.session.description.cwd;
  }

  /**
   * The one that it was started with, unless its keeper can't be asked. /proc would not do: it has
   * the keeper's until the program runs, and later whatever the program leaves there.
   */
  environment(): Promise<Environment | undefined> {
    const { id, link, sandbox } = this.session;
    return (this.#asking ??= link
      .request({ type: 'environment' })
      .then(
        ({ env }) => env && { ...(sandbox ? unwrapEnvironment(env) : env), HOLDFAST_SESSION: id },
        () => undefined,
      )
      .finally(() => (this.#asking = undefined)));
  }

  async foregroundJob(): Promise<ProcessStat[]> {
    const job = await foregroundJob(this.session.chart.context.pid ?? 0);
    const wrappers = this.#descend().slice(0, this.#depth);
    return job.filter(({ pid }) => !wrappers.includes(pid));
  }

  #hasRun(): boolean {
    const hasRun = (stat: ProcessStat | undefined): boolean =>
      stat?.onlyForked === false && !LAUNCHERS.includes(stat.name);
    return hasRun(readStat(this.pid)) || hasRun(readStat(this.pid, { fresh: true }));
  }

  get #depth(): number {
    const { sandbox } = this.session;
    return sandbox ? wrapperDepth(sandbox.record) : 0;
  }

  #descend(): number[] {
    const first = this.session.chart.context.pid;
    if (this.#line[0] !== first) this.#line = first === undefined ? [] : [first];
    for (let last; (last = this.#line.at(-1)) && this.#line.length <= this.#depth;) {
      // The oldest child comes first.
      const child = parseInt(readProc(`${last}/task/${last}/children`) ?? '');
      if (!child) break;
      this.#line.push(child);
    }
    return this.#line;
  }
}
