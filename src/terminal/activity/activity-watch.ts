// Tracks what a session's foreground job is doing: busy, at a prompt, or waiting for input. The kernel
// sends no notifications, so the job is sampled: on demand, after input or output, continually while a
// call is watching, and occasionally while the job is quiet.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import type { Activity } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import type { AgentWatch } from '../agents/agent-watch.js';
import { readLineDiscipline, type LineDiscipline } from '../input/line-discipline.js';
import type { SessionOutput } from '../output/session-output.js';
import type { ProcessLink } from '../process/process-link.js';
import type { SessionProgram } from '../process/session-program.js';
import type { ShellTracker } from '../shell/shell-tracker.js';
import type { TerminalStore } from '../stored-state.js';
import { BUSY, probeJob, UNKNOWN, type JobSample } from './job-probe.js';
import { Questions, type QuestionOutput } from './questions.js';
import type { RunTimes } from './run-times.js';

/** The delays between successive samples after input or output. */
const WATCHED_DELAYS_MS = [10, 20, 40, 80, 160, 250];
const UNWATCHED_DELAYS_MS = [50, 150, 400, 1000, 3000];

/** The sampling period while output keeps coming. */
const WATCHED_PERIOD_MS = 100;
const UNWATCHED_PERIOD_MS = 1000;

/** The minimum gap between a shard's unwatched samples, however many sessions are printing. */
const UNWATCHED_SPACING_MS = 5;

/** After those delays, a quiet job is polled at this fraction of the time that it has been quiet. */
const QUIET_POLL_FRACTION = 1 / 8;
const MAX_QUIET_POLL_MS = 14_000;

/** Those polls are aligned across sessions, because waking the thread costs more than a poll. */
const QUIET_POLL_ALIGNMENT_MS = 1000;

/** The minimum gap between a shard's samples of quiet jobs that keep using the CPU. */
const QUIET_SPACING_MS = 50;

/** A sample younger than this is reused: by `refresh`, and by `refreshIfStale`. */
const FRESH_MS = 50;
const FRESH_FOR_LIST_MS = 500;

/**
 * Input takes a moment to wake its reader, and a question takes a moment to reach the log. So a sample
 * that finds the job waiting is confirmed by a second one after this delay.
 */
const CONFIRM_MS = 8;

/** How long a caller waits for a sample if the keeper has stalled. */
const SAMPLE_TIMEOUT_MS = 500;

/** A program that polls the terminal gets this long to start handling its input. */
const REACTION_MS = 100;

/** Such a program counts as asking a question once it has been quiet for this long. */
const ASKING_AFTER_MS = 500;

const RAW_MODE: LineDiscipline = { lineMode: false, echo: false };

/** Shared by all the sessions of a shard. */
let nextUnwatchedSampleAt = 0;
let nextQuietSampleAt = 0;

interface Deps {
  agent: Pick<AgentWatch, 'activity' | 'settledState' | 'onSample'>;
  shell: Pick<ShellTracker, 'atPrompt' | 'certainlyAtPrompt' | 'interpret'>;
  output: QuestionOutput & Pick<SessionOutput, 'lastActive' | 'behind' | 'failing' | 'catchUp'>;
  program: Pick<SessionProgram, 'pid' | 'foregroundJob'>;
  link: Pick<ProcessLink, 'terminal' | 'inputPipe'>;
  keeper: Pick<KeeperLink, 'attached' | 'request'>;
}

export class ActivityWatch {
  /** The time of the last input, signal or mark. */
  invalidatedAt = 0;
  /** When the last sample began. A job is sampled again only if it has done something. */
  sampledAt = 0;
  /** Absent once it has been invalidated. */
  #sample?: { activity: Activity; at: number; runTimes?: RunTimes };
  readonly #questions: Questions;
  /** Counts invalidations, so that a sample that was in progress during one is discarded. */
  #generation = 0;
  #watchers = 0;
  /** The index of the next delay. */
  #backoff = 0;
  #timer?: NodeJS.Timeout;
  #timerDueAt = Infinity;
  #running: Promise<void> = Promise.resolve();
  #queued?: Promise<void>;

  constructor(
    private readonly store: TerminalStore,
    private readonly deps: Deps,
  ) {
    this.#questions = new Questions(store, deps.output);
  }

  get current(): Activity {
    const { shell } = this.deps;
    if (this.store.finished || !this.store.healthy) return UNKNOWN;
    if (shell.certainlyAtPrompt) return { state: 'prompt', confidence: 'certain' };
    // An agent's interface watches its terminal whatever it is doing, so the kernel can't tell.
    const sampled = this.deps.agent.activity ?? this.#sample?.activity;
    if (sampled) return sampled;
    if (shell.atPrompt) return { state: 'prompt', confidence: 'likely' };
    return this.invalidatedAt > 0 ? BUSY : UNKNOWN;
  }

  /** `current` is based on evidence since the last input, and is not a guess. */
  get isSampled(): boolean {
    return this.deps.shell.certainlyAtPrompt || this.#sample !== undefined;
  }

  get showsPrompt(): boolean {
    return this.deps.shell.certainlyAtPrompt || this.#sample?.activity.state === 'prompt';
  }

  /** The job certainly waits for input, or likely does and has had time to react to the last input. */
  get awaitsInput(): boolean {
    return this.#needsInputSince(this.invalidatedAt + REACTION_MS);
  }

  /** The job certainly waits for input, or likely does and has also stopped printing. */
  get isAsking(): boolean {
    const lastActive = Math.max(this.invalidatedAt, this.deps.output.lastActive);
    return this.#needsInputSince(lastActive + ASKING_AFTER_MS);
  }

  /** Samples continually until the returned function is called. */
  watch(): () => void {
    this.#watchers++;
    this.scheduleSample();
    return () => void this.#watchers--;
  }

  /** Discards the sample, after input, a signal or a mark. */
  invalidate(): void {
    this.#generation++;
    this.#sample = undefined;
    this.invalidatedAt = steadyNow();
    this.scheduleSample();
  }

  /**
   * Restarts the program's time to react, because a stalled keeper may have delivered the input
   * late.
   */
  onInputDelivered(): void {
    this.invalidatedAt = steadyNow();
    this.scheduleSample();
  }

  /** Samples again soon, and restarts the backoff. */
  scheduleSample(): void {
    this.#backoff = 0;
    this.#schedule();
  }

  /** Takes a sample, unless there is a fresh one and `force` is not set. */
  async refresh({ force = false } = {}): Promise<void> {
    const fresh = !force && steadyNow() - (this.#sample?.at ?? 0) < FRESH_MS;
    if (!fresh && this.#needsSampling) await waitAtMost(SAMPLE_TIMEOUT_MS, this.#nextSample());
  }

  /**
   * A cheaper `refresh`, for listing many sessions. It samples only if the job has run since the
   * last sample.
   */
  async refreshIfStale(): Promise<void> {
    const sample = this.#sample;
    if (!sample?.runTimes || !this.store.description.pty || !this.#needsSampling) return;
    const { state, confidence } = sample.activity;
    // A likely wait is an event loop, which runs all the time and is the most expensive to sample.
    if (state === 'prompt' || (state === 'needs_input' && confidence === 'likely')) return;
    if (steadyNow() - sample.at >= FRESH_FOR_LIST_MS && !sample.runTimes.unchanged)
      await this.refresh();
  }

  get #needsSampling(): boolean {
    const { shell, keeper } = this.deps;
    return keeper.attached && !this.store.finished && !shell.certainlyAtPrompt;
  }

  /** The names that /proc may show for the session's input. */
  get #inputs(): string[] {
    const { terminal, inputPipe } = this.deps.link;
    // bubblewrap mounts the terminal at /dev/console. `?` matches no descriptor.
    if (!terminal) return [inputPipe ?? '?'];
    return [terminal, '/dev/tty', ...(this.store.description.sandbox ? ['/dev/console'] : [])];
  }

  #needsInputSince(time: number): boolean {
    const { agent } = this.deps;
    if (agent.activity) return agent.settledState === 'idle' || agent.settledState === 'blocked';
    const { activity, at = 0 } = this.#sample ?? {};
    return activity?.state === 'needs_input' && (activity.confidence === 'certain' || at >= time);
  }

  #schedule(): void {
    const watched = this.#watchers > 0;
    const delay = watched
      ? (WATCHED_DELAYS_MS[this.#backoff] ?? WATCHED_DELAYS_MS.at(-1))
      : UNWATCHED_DELAYS_MS[this.#backoff];
    // A filter on pipes always waits for input, so that is only worth reporting to a watcher.
    if (!this.#needsSampling || (!watched && !this.store.description.pty)) return;
    if (delay === undefined) this.#scheduleQuietPoll();
    else if (steadyNow() + delay < this.#timerDueAt)
      this.#setTimer(delay, () => this.#onDelayPassed(delay));
  }

  /**
   * A job can start reading at any time without printing. A prompt or a blocked read can't change
   * unseen.
   */
  #scheduleQuietPoll(): void {
    const { state, confidence } = this.#sample?.activity ?? UNKNOWN;
    const blocked = confidence === 'certain' && !this.#questions.pending;
    if (state === 'prompt' || blocked || this.#timerDueAt < Infinity) return;
    const quietMs = steadyNow() - Math.max(this.deps.output.lastActive, this.invalidatedAt);
    const delay = Math.min(quietMs * QUIET_POLL_FRACTION, MAX_QUIET_POLL_MS);
    const padding = QUIET_POLL_ALIGNMENT_MS - ((steadyNow() + delay) % QUIET_POLL_ALIGNMENT_MS);
    this.#setTimer(Math.ceil(delay + padding), () => this.#pollQuietJob());
  }

  #pollQuietJob(): void {
    if (!this.#needsSampling) return;
    if (!this.#questions.pending && this.#sample?.runTimes?.unchanged) return this.#schedule();
    const now = steadyNow();
    nextQuietSampleAt = Math.max(now, nextQuietSampleAt + QUIET_SPACING_MS);
    this.#setTimer(nextQuietSampleAt - now, () => this.#sampleAndReschedule());
  }

  #setTimer(ms: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#timerDueAt = steadyNow() + ms;
    this.#timer = setTimeout(() => {
      this.#timerDueAt = Infinity;
      action();
    }, ms);
  }

  #onDelayPassed(delay: number): void {
    const now = steadyNow();
    const watched = this.#watchers > 0;
    const period = watched ? WATCHED_PERIOD_MS : UNWATCHED_PERIOD_MS;
    const stillActive = this.#backoff === 0 && now - this.deps.output.lastActive < delay / 2;
    if (stillActive && now - this.sampledAt < period) return this.#schedule();
    const sample = (): void => {
      this.#backoff++;
      this.#sampleAndReschedule();
    };
    if (watched || !this.#needsSampling) return sample();
    nextUnwatchedSampleAt = Math.max(now, nextUnwatchedSampleAt + UNWATCHED_SPACING_MS);
    this.#setTimer(nextUnwatchedSampleAt - now, sample);
  }

  #sampleAndReschedule(): void {
    void this.#nextSample().then(() => this.#schedule());
  }

  /**
   * Keeps the backoff from running out, for a sample that failed for a reason whose end nothing
   * signals.
   */
  #keepSampling(): void {
    this.#backoff = Math.min(this.#backoff, UNWATCHED_DELAYS_MS.length - 1);
  }

  /** Resolves after a sample that starts after this call. Concurrent callers share that sample. */
  #nextSample(): Promise<void> {
    return (this.#queued ??= this.#running =
      this.#running.then(async () => {
        this.#queued = undefined;
        // A sample fails if the keeper is unavailable or descriptors have run out. A later one retries.
        if (this.#needsSampling) await this.#takeSample().catch(() => this.#keepSampling());
      }));
  }

  async #takeSample(): Promise<void> {
    const { store } = this;
    const { agent, shell, output, keeper } = this.deps;
    const generation = this.#generation;
    this.sampledAt = steadyNow();
    let job = await this.#probe();
    const previous = this.#sample?.activity.state;
    const waits = job?.leaderWaits || job?.activity.state === 'needs_input';
    if (waits && previous !== 'needs_input' && previous !== 'prompt') {
      await sleep(CONFIRM_MS);
      await keeper.request({ type: 'flush' });
      job = await this.#probe();
    }
    if (output.behind) await output.catchUp();
    if (output.failing) this.#keepSampling();
    // While a command's end mark is unapplied, the next prompt would be mistaken for a question.
    if (!job || generation !== this.#generation || store.finished || output.failing) return;
    const activity = shell.interpret(job);
    this.#sample = { activity, at: steadyNow(), runTimes: job.runTimes };
    const { pty } = store.description;
    if (pty) agent.onSample(job.processes ?? [], activity, this.#inputs);
    if (!agent.activity && (pty || this.#watchers > 0)) this.#questions.reconcile(this);
    if (activity.state !== previous || activity.state === 'needs_input') store.changed.notify();
  }

  /**
   * Returns `undefined` if the job seems to wait, but has input queued or its output is under
   * backpressure.
   */
  async #probe(): Promise<JobSample | undefined> {
    const { link, keeper, program, output } = this.deps;
    const { terminal } = link;
    const modes = output.scanner?.modes;
    let [inputQueued, outputPaused] = [false, false];
    const job = await probeJob({
      job: () => program.foregroundJob(),
      leader: () => program.pid,
      inputs: this.#inputs,
      async peek(peeks) {
        const { peeked } = await keeper.request({ type: 'peek', peeks });
        inputQueued ||= (peeked?.queued ?? 0) > 0;
        outputPaused ||= peeked?.paused === true;
        return peeked?.contents ?? [];
      },
      async discipline(mayBeInRead) {
        if (!terminal) return undefined;
        // A line editor that has turned on bracketed paste is in raw mode, which saves running `stty`.
        return !mayBeInRead && modes?.bracketedPaste ? RAW_MODE : readLineDiscipline(terminal);
      },
    });
    if (outputPaused) this.#keepSampling();
    return (inputQueued || outputPaused) && job.activity.state !== 'busy' ? undefined : job;
  }
}
