// Inspects the program that a session was started for. In a sandbox that is not the keeper's child,
// but a descendant of bubblewrap's processes.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { unwrapEnvironment, wrapperDepth } from '../../sandbox/bubblewrap.js';
import type { SessionSandbox } from '../../sandbox/session-sandbox.js';
import {
  readArguments,
  readDirectory,
  readProc,
  readStat,
  type ProcessStat,
} from '../../system/process-identity.js';
import { foregroundJob } from '../activity/job-probe.js';
import type { TerminalStore } from '../stored-state.js';

type Environment = Record<string, string>;

/** A child's name between its fork and its exec. On macOS, node-pty starts it through a helper. */
const LAUNCHERS = ['hf-keeper', 'spawn-helper'];

export class SessionProgram {
  /** The pids from the keeper's child down to the program, as far as they exist yet. */
  #ancestry: number[] = [];
  /** Shared, so that a stalled keeper gets one request however many probes time out on it. */
  #environmentRequest?: Promise<Environment | undefined>;

  constructor(
    private readonly store: Pick<TerminalStore, 'id' | 'description' | 'chart' | 'finished'>,
    private readonly keeper: Pick<KeeperLink, 'request'>,
    private readonly sandbox?: Pick<SessionSandbox, 'record'>,
  ) {}

  /** 0 until the program exists. */
  get pid(): number {
    return this.#findAncestry()[this.#wrapperCount] ?? 0;
  }

  /** A process in the sandbox's network namespace, if there is one yet. */
  get networkNamespacePid(): number | undefined {
    return this.pid > 0 && !this.store.finished ? this.#ancestry[1] : undefined;
  }

  get arguments(): string[] {
    return (this.#hasExeced() && readArguments(this.pid)) || [];
  }

  get directory(): string {
    // Just after the fork, the process is still in its keeper's directory.
    const current = this.#hasExeced() ? readDirectory(this.pid) : undefined;
    return current ?? this.store.description.cwd;
  }

  /**
   * The environment that the program was started with, or `undefined` if its keeper is unavailable.
   * /proc is no substitute: it shows the keeper's before the exec, and the program may overwrite it.
   */
  environment(): Promise<Environment | undefined> {
    const { store, keeper, sandbox } = this;
    return (this.#environmentRequest ??= keeper
      .request({ type: 'environment' })
      .then(
        ({ env }) =>
          env && { ...(sandbox ? unwrapEnvironment(env) : env), HOLDFAST_SESSION: store.id },
        () => undefined,
      )
      .finally(() => (this.#environmentRequest = undefined)));
  }

  /** The processes of the foreground job, without bubblewrap's. */
  async foregroundJob(): Promise<ProcessStat[]> {
    const job = await foregroundJob(this.store.chart.context.pid ?? 0);
    const wrappers = this.#findAncestry().slice(0, this.#wrapperCount);
    return job.filter(({ pid }) => !wrappers.includes(pid));
  }

  #hasExeced(): boolean {
    const hasExeced = (stat: ProcessStat | undefined): boolean =>
      stat?.onlyForked === false && !LAUNCHERS.includes(stat.name);
    return hasExeced(readStat(this.pid)) || hasExeced(readStat(this.pid, { fresh: true }));
  }

  get #wrapperCount(): number {
    return this.sandbox ? wrapperDepth(this.sandbox.record) : 0;
  }

  #findAncestry(): number[] {
    const first = this.store.chart.context.pid;
    if (this.#ancestry[0] !== first) this.#ancestry = first === undefined ? [] : [first];
    const ancestry = this.#ancestry;
    for (let last; (last = ancestry.at(-1)) && ancestry.length <= this.#wrapperCount;) {
      // The oldest child is listed first.
      const child = parseInt(readProc(`${last}/task/${last}/children`) ?? '');
      if (!child) break;
      ancestry.push(child);
    }
    return ancestry;
  }
}
