// The program that a session was started for. In a sandbox, bubblewrap's processes stand above it.
import { readFolder, readProc, type ProcessStat } from '../system/process-identity.js';
import { foregroundJob } from '../terminal/activity/job-probe.js';
import { baseEnvironment } from '../terminal/launch-plan.js';
import { carriedEnvironment, wrapperDepth } from '../terminal/sandbox/bubblewrap.js';
import type { TerminalSession } from './terminal-session.js';

export class SessionProgram {
  /** From the session's first process down to the program, as far as they have come to be. */
  #line: number[] = [];

  constructor(private readonly session: TerminalSession) {}

  /** 0 while there is none. */
  get pid(): number {
    return this.#descend()[this.#depth] ?? 0;
  }

  /** A process that is on its sandbox's network. Absent while there is none. */
  get networkHolder(): number | undefined {
    return this.pid > 0 && !this.session.finished ? this.#line[1] : undefined;
  }

  get folder(): string {
    return readFolder(this.pid) ?? this.session.description.cwd;
  }

  /** The one that it was started with, which is not stored anywhere else. */
  get environment(): Record<string, string> {
    const { id, actor, description, sandbox } = this.session;
    const all = (readProc(`${actor.context.pid}/environ`) ?? '').split('\0');
    const started = (sandbox ? carriedEnvironment(all) : all)
      .map((pair) => pair.split(/=(.*)/s))
      .filter(([name = '', value]) => /^\w+$/.test(name) && value !== undefined);
    return {
      ...baseEnvironment(id, description.cwd, sandbox !== undefined),
      ...Object.fromEntries(started),
      HOLDFAST_SESSION: id,
    };
  }

  async foregroundJob(): Promise<ProcessStat[]> {
    const job = await foregroundJob(this.session.actor.context.pid ?? 0);
    const wrappers = this.#descend().slice(0, this.#depth);
    return job.filter(({ pid }) => !wrappers.includes(pid));
  }

  get #depth(): number {
    const { sandbox } = this.session;
    return sandbox ? wrapperDepth(sandbox.record) : 0;
  }

  #descend(): number[] {
    const first = this.session.actor.context.pid;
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
