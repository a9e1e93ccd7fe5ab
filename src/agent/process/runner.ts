// Reconciles the agent's process with the runtime chart: keeps it running, handles its output line by
// line, and kills all that is left when it stops. It acts on the stored state, so it also works after a
// restart.
import { rmSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { KILL_WAIT_MS } from '../../../machines/session.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { Processes } from '../../session/teardown.js';
import { forbidSpawn } from '../../store/process-record.js';
import { steadyNow } from '../../system/clock.js';
import { readDirectoryIfPresent } from '../../system/files.js';
import { sendSignal } from '../../system/process-identity.js';
import { listProcesses, type ProcessRow } from '../../system/process-table.js';
import { Notifier } from '../../system/timers.js';
import { SessionProcesses } from '../../keeper/session-processes.js';
import { handleLine } from '../acp/receive.js';
import type { AgentSession } from '../agent-session.js';
import { failRuntime, sendRuntime } from '../turn/charts.js';
import { redacted } from '../extensions/servers.js';
import { KeptAgent } from './kept-agent.js';
import { LineReader, type Line } from './line-reader.js';

/** After handling one session's lines for this long, yield to the shard's other work. */
const SLICE_MS = 5;

/** The longest that a deadline waits for a slow keeper. */
const ATTACH_MS = 2000;

const FULL_DISK_MS = 250;
const STDERR_TAIL_BYTES = 2048;
const MIN_POLL_MS = 5;
const MAX_POLL_MS = 200;

/** Long enough for a keeper to store the last of a killed agent's stderr. */
const SETTLE_MS = 2000;

export class Runner implements Processes {
  readonly pausedUntil = 0;
  kept?: KeptAgent;
  #lines?: LineReader;
  /** A line that has been read but not handled yet. It is kept for a retry if its step fails. */
  #line?: ReturnType<LineReader['next']>;
  #scheduled = false;
  #reaping = false;
  readonly #changed = new Notifier();

  constructor(private readonly session: AgentSession) {}

  get pending(): boolean {
    const { value } = this.session.stored.runtime;
    return value === 'starting' || value === 'ready' || value === 'stopping';
  }

  find(finder: SessionProcesses, table: ProcessRow[]): number[] {
    return finder.find(table, this.kept?.record ?? {}, this.kept?.attached ?? false);
  }

  recover(): void {
    this.session.runInBackground(
      () => this.#review(),
      () => this.recover(),
    );
  }

  /** Resolves once the output stored so far has been handled. */
  async catchUp(): Promise<void> {
    const { kept } = this;
    if (kept && !kept.attached && !kept.ending) await this.#changed.wait(ATTACH_MS);
    const end = kept?.logs.stdout.end ?? 0;
    while (this.#scheduled && kept === this.kept && this.session.stored.consumed < end)
      await this.#changed.wait(ATTACH_MS);
  }

  /** Removes the directories of earlier processes that a crash left behind. */
  removeOldRuns(): void {
    const { directory, stored } = this.session;
    const current = this.pending ? String(stored.runtime.context.run) : undefined;
    for (const run of readDirectoryIfPresent(`${directory}/runs`))
      if (run !== current) rmSync(`${directory}/runs/${run}`, { recursive: true, force: true });
  }

  /** The end of the agent's stderr, formatted to be appended to an error message. */
  stderrTail(): string {
    const { adapter, stored } = this.session;
    // The adapter's login hint says what to do, and a known agent's debug output would only bury it.
    if (
      adapter &&
      stored.runtime.context.failure?.code === 'auth_required' &&
      !stored.process?.triedLogin
    )
      return '';
    const log = this.session.deleted ? undefined : this.kept?.logs.stderr;
    log?.refresh();
    const { start, data } =
      log?.read(Math.max(0, log.end - STDERR_TAIL_BYTES), STDERR_TAIL_BYTES) ?? {};
    const text = stripVTControlCharacters(data?.toString() ?? '')
      .replace(/^\uFFFD+/, '')
      .trim();
    return text && `\nIts stderr ends with:\n${start ? '…' : ''}${redacted(this.session, text)}`;
  }

  #review(): void {
    const { session } = this;
    const { runtime, consumed } = session.stored;
    if (this.kept && (!this.pending || this.kept.run !== runtime.context.run)) {
      this.kept.dispose();
      rmSync(this.kept.directory, { recursive: true, force: true, maxRetries: 2 });
      this.kept = this.#lines = this.#line = undefined;
    }
    if (!this.pending) return;
    if (!this.kept) {
      this.kept = new KeptAgent(session, runtime.context.run, () => this.#pump());
      this.#lines = new LineReader(
        this.kept.logs.stdout,
        consumed,
        session.host.settings['limits.agentLine'],
      );
    }
    if (runtime.value === 'stopping' && !this.#reaping) {
      const { directory } = this.kept;
      if (!session.deleted) session.host.disk.writeUsingReserve(() => forbidSpawn(directory));
      void this.#reap();
    }
    this.kept.flush();
  }

  #pump(): void {
    this.#changed.notify();
    if (this.#scheduled) return;
    const again = (): void => {
      this.#scheduled = false;
      this.#pump();
    };
    this.#scheduled = true;
    this.session.runInBackground(() => {
      // On a full disk, the remaining space is reserved for closing and deleting sessions.
      if (this.kept && this.session.host.disk.full) setTimeout(again, FULL_DISK_MS);
      else if (this.#takeLines()) setImmediate(again);
      else this.#scheduled = false;
      this.#review();
    }, again);
  }

  /** Handles lines for one time slice. Returns true if more may remain. */
  #takeLines(): boolean {
    const { session, kept } = this;
    for (
      const until = performance.now() + SLICE_MS;
      performance.now() < until;
      this.#line = undefined
    ) {
      // Output from a process that has failed is ignored.
      if (!kept || kept !== this.kept || session.stored.runtime.context.failure) return false;
      const line = (this.#line ??= this.#lines?.next());
      const { ending } = kept;
      if (typeof line === 'object') this.#take(line);
      else {
        const limit = session.host.settings['limits.agentLine'];
        if (line === 'too_long')
          this.#break(`The agent printed a line of over ${limit} bytes (limits.agentLine).`);
        else if (line === 'missing')
          this.#break("Some of the agent's output is missing from the disk.");
        else if (ending) session.step((step) => failRuntime(step, ending.code, ending.message));
        return false;
      }
      kept.release(line.end);
    }
    return true;
  }

  #take({ text, end }: Line): void {
    try {
      this.session.step((step) => {
        step.set({ consumed: end });
        handleLine(step, text);
      });
    } catch (error) {
      // A system error may be transient, so the line is retried. Any other error would recur.
      if (codeOf(error)?.match(/^E[A-Z]+$/)) throw error;
      this.#break(`A message of the agent's can't be taken: ${messageOf(error)}.`);
    }
  }

  #break(message: string): void {
    this.session.step((step) => failRuntime(step, 'protocol_error', message));
  }

  /**
   * Kills what is left of the process. An agent's tools have their own process groups, so they must be
   * found.
   */
  async #reap(): Promise<void> {
    const { session } = this;
    const finder = new SessionProcesses(session.id, session.host.layout.home);
    const killAt = Math.max(steadyNow(), session.stored.runtime.context.deadline ?? 0);
    this.#reaping = true;
    for (let lookMs = MIN_POLL_MS; ; lookMs = Math.min(lookMs * 2, MAX_POLL_MS)) {
      try {
        const over = this.kept?.ending !== undefined;
        const pids = this.find(finder, await listProcesses());
        const late = steadyNow() - killAt;
        if (late >= 0 || over) for (const pid of pids) sendSignal(pid, 'SIGKILL');
        const gone = pids.length === 0 && (over || late > SETTLE_MS);
        if (gone || (late > KILL_WAIT_MS && lookMs === MAX_POLL_MS)) {
          const input = {
            type: gone ? 'gone' : 'survived',
            postscript: this.stderrTail(),
          } as const;
          session.step((step) => sendRuntime(step, input));
          break;
        }
      } catch (error) {
        if (session.chart.erased) break;
        session.host.log.error({ err: error, sessionId: session.id }, "an agent's end is held up");
      }
      await this.#changed.wait(lookMs);
    }
    this.#reaping = false;
    this.recover();
  }
}
