// Reconciles the agent's process with the runtime chart: keeps it running, handles its
// output line by line, and kills all that is left when it stops. It acts on the stored
// state, so it also works after a restart.
import { rmSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { KILL_WAIT_MS } from '../../../machines/session.js';
import { SessionProcesses } from '../../keeper/session-processes.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { SessionServices } from '../../session/session-services.js';
import { forbidSpawn } from '../../store/process-record.js';
import { steadyNow } from '../../system/clock.js';
import { readDirectoryIfPresent } from '../../system/files.js';
import { sendSignal } from '../../system/process-identity.js';
import { listProcesses, type ProcessRow } from '../../system/process-table.js';
import { Notifier } from '../../system/timers.js';
import { encodeFrame } from '../acp/encode-frame.js';
import { handleLine } from '../acp/receive.js';
import type { AgentContext } from '../core/context.js';
import { hasProcess } from '../core/status.js';
import type { Steps } from '../core/step.js';
import type { AgentStore } from '../core/store.js';
import { redacted } from '../extensions/servers.js';
import type { PromptFiles } from '../turn/prompts.js';
import { KeptAgent } from './kept-agent.js';
import { planAgent } from './launch.js';
import { LineReader, type Line } from './line-reader.js';
import { failRuntime, sendRuntime } from './runtime.js';

/** After handling one session's lines for this long, yield to the shard's other work. */
const SLICE_MS = 5;

/** The longest that a deadline waits for a slow keeper. */
const ATTACH_MS = 2000;

/** How often to check whether a full disk has room again. */
const FULL_DISK_MS = 250;
const STDERR_TAIL_BYTES = 2048;
/** Nothing reports the exit of a descendant process, so the process table is polled, with backoff. */
const MIN_POLL_MS = 5;
const MAX_POLL_MS = 200;

/** Long enough for a keeper to store the last of a killed agent's stderr. */
const SETTLE_MS = 2000;

interface RunnerOwner {
  readonly agent: AgentContext;
  readonly prompts: Pick<PromptFiles, 'read'>;
  readonly steps: Steps;
  markDeleted(): void;
}

export class Runner {
  /** The current process, if there is one. */
  kept?: KeptAgent;
  #lines?: LineReader;
  /** A line that has been read but not handled yet. It is kept for a retry if its step fails. */
  #line?: ReturnType<LineReader['next']>;
  #scheduled = false;
  #reaping = false;
  readonly #changed = new Notifier();

  constructor(
    private readonly store: AgentStore,
    private readonly services: Pick<
      SessionServices,
      'settings' | 'layout' | 'keepers' | 'disk' | 'log'
    >,
    private readonly owner: RunnerOwner,
  ) {}

  /** Returns the pids in `table` of the agent and its descendants. */
  find(finder: SessionProcesses, table: ProcessRow[]): number[] {
    return finder.find(table, this.kept?.record ?? {}, this.kept?.attached ?? false);
  }

  /** Makes the process match the state, and sends it the outbox. */
  recover(): void {
    this.store.runInBackground(
      () => this.#reconcile(),
      () => this.recover(),
    );
  }

  /** Resolves once the output stored so far has been handled. */
  async catchUp(): Promise<void> {
    const { kept } = this;
    if (kept && !kept.attached && !kept.ending) await this.#changed.wait(ATTACH_MS);
    const end = kept?.logs.stdout.end ?? 0;
    while (this.#scheduled && kept === this.kept && this.store.state.consumed < end)
      await this.#changed.wait(ATTACH_MS);
  }

  /** Removes the directories of earlier processes that a crash left behind. */
  removeOldRuns(): void {
    const { directory, state } = this.store;
    const current = hasProcess(state) ? String(state.runtime.context.run) : undefined;
    for (const run of readDirectoryIfPresent(`${directory}/runs`))
      if (run !== current) rmSync(`${directory}/runs/${run}`, { recursive: true, force: true });
  }

  /** The end of the agent's stderr, formatted to be appended to an error message. */
  stderrTail(): string {
    const { agent } = this.owner;
    const { state } = this.store;
    // The adapter's login hint says what to do, and a known agent's debug output would only bury it.
    if (
      agent.adapter &&
      state.runtime.context.failure?.code === 'auth_required' &&
      !state.process?.triedLogin
    )
      return '';
    const log = this.store.deleted ? undefined : this.kept?.logs.stderr;
    log?.refresh();
    const { start, data } =
      log?.read(Math.max(0, log.end - STDERR_TAIL_BYTES), STDERR_TAIL_BYTES) ?? {};
    const text = stripVTControlCharacters(data?.toString() ?? '')
      .replace(/^\uFFFD+/, '')
      .trim();
    return text && `\nIts stderr ends with:\n${start ? '…' : ''}${redacted(agent, text)}`;
  }

  #reconcile(): void {
    const { store, services, owner } = this;
    const { runtime, consumed } = store.state;
    if (this.kept && (!hasProcess(store.state) || this.kept.run !== runtime.context.run)) {
      this.kept.dispose();
      rmSync(this.kept.directory, { recursive: true, force: true, maxRetries: 2 });
      this.kept = this.#lines = this.#line = undefined;
    }
    if (!hasProcess(store.state)) return;
    if (!this.kept) {
      this.kept = new KeptAgent(store, services.keepers, runtime.context.run, {
        plan: () => planAgent(owner.agent),
        encode: (frame) => encodeFrame(owner.agent, owner.prompts, frame),
        onChange: () => this.#pump(),
        onDirectoryDeleted: () => owner.markDeleted(),
      });
      this.#lines = new LineReader(
        this.kept.logs.stdout,
        consumed,
        services.settings['limits.agentLine'],
      );
    }
    if (runtime.value === 'stopping' && !this.#reaping) {
      const { directory } = this.kept;
      // A spawn that is still on its way must not start a process after the stop.
      if (!store.deleted) services.disk.writeUsingReserve(() => forbidSpawn(directory));
      void this.#reap();
    }
    this.kept.flush();
  }

  /** Schedules the handling of new output, unless that is already scheduled. */
  #pump(): void {
    this.#changed.notify();
    if (this.#scheduled) return;
    const again = (): void => {
      this.#scheduled = false;
      this.#pump();
    };
    this.#scheduled = true;
    this.store.runInBackground(() => {
      // On a full disk, the remaining space is reserved for closing and deleting sessions.
      if (this.kept && this.services.disk.full) setTimeout(again, FULL_DISK_MS);
      else if (this.#handleLines()) setImmediate(again);
      else this.#scheduled = false;
      this.#reconcile();
    }, again);
  }

  /** Handles lines for one time slice. Returns true if more may remain. */
  #handleLines(): boolean {
    const { store, services, owner, kept } = this;
    for (
      const until = performance.now() + SLICE_MS;
      performance.now() < until;
      this.#line = undefined
    ) {
      // Output from a process that has failed is ignored.
      if (!kept || kept !== this.kept || store.state.runtime.context.failure) return false;
      const line = (this.#line ??= this.#lines?.next());
      const { ending } = kept;
      if (typeof line === 'object') this.#handleLine(line);
      else {
        const limit = services.settings['limits.agentLine'];
        if (line === 'too_long')
          this.#failProtocol(`The agent printed a line of over ${limit} bytes (limits.agentLine).`);
        else if (line === 'missing')
          this.#failProtocol("Some of the agent's output is missing from the disk.");
        else if (ending) owner.steps.run((step) => failRuntime(step, ending.code, ending.message));
        return false;
      }
      kept.release(line.end);
    }
    return true;
  }

  #handleLine({ text, end }: Line): void {
    try {
      this.owner.steps.run((step) => {
        step.set({ consumed: end });
        handleLine(step, text, this);
      });
    } catch (error) {
      // A system error may be transient, so the line is retried. Any other error would recur.
      if (codeOf(error)?.match(/^E[A-Z]+$/)) throw error;
      this.#failProtocol(`A message from the agent could not be handled: ${messageOf(error)}.`);
    }
  }

  #failProtocol(message: string): void {
    this.owner.steps.run((step) => failRuntime(step, 'protocol_error', message));
  }

  /**
   * Kills what is left of the process. An agent's tools have their own
   * process groups, so they must be found.
   */
  async #reap(): Promise<void> {
    const { store, services, owner } = this;
    const finder = new SessionProcesses(store.id, services.layout.home);
    const killAt = Math.max(steadyNow(), store.state.runtime.context.deadline ?? 0);
    this.#reaping = true;
    for (let pollMs = MIN_POLL_MS; ; pollMs = Math.min(pollMs * 2, MAX_POLL_MS)) {
      try {
        const hasEnded = this.kept?.ending !== undefined;
        const pids = this.find(finder, await listProcesses());
        const overdueMs = steadyNow() - killAt;
        if (overdueMs >= 0 || hasEnded) for (const pid of pids) sendSignal(pid, 'SIGKILL');
        const gone = pids.length === 0 && (hasEnded || overdueMs > SETTLE_MS);
        if (gone || (overdueMs > KILL_WAIT_MS && pollMs === MAX_POLL_MS)) {
          const input = {
            type: gone ? 'gone' : 'survived',
            stderrTail: this.stderrTail(),
          } as const;
          owner.steps.run((step) => sendRuntime(step, input));
          break;
        }
      } catch (error) {
        if (store.chart.erased) break;
        services.log.error(
          { err: error, sessionId: store.id },
          "could not stop an agent's processes; retrying",
        );
      }
      await this.#changed.wait(pollMs);
    }
    this.#reaping = false;
    this.recover();
  }
}
