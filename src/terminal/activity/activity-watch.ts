// What a session's foreground job is doing. The kernel announces nothing, so it is sampled: on
// demand, after input or output, for as long as somebody waits, and now and then while it is silent.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Activity } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import { BUSY, probeJob, UNKNOWN, type JobSample } from './job-probe.js';
import type { RunTimes } from './run-times.js';
import { readLineDiscipline, type LineDiscipline } from '../input/line-discipline.js';
import { Questions } from './questions.js';
import type { TerminalSession } from '../terminal-session.js';

/** The pauses between samples after input or output. */
const WATCHED_PAUSES_MS = [10, 20, 40, 80, 160, 250];
const UNWATCHED_PAUSES_MS = [50, 150, 400, 1000, 3000];

/** While output keeps coming, there is one sample in this time. */
const WATCHED_PERIOD_MS = 100;
const UNWATCHED_PERIOD_MS = 1000;

/** However many sessions print, a shard's unwatched samples are this far apart. */
const UNWATCHED_SPACING_MS = 5;

/** After those pauses a job is checked for having run, at this share of the time that it has been silent. */
const SILENT_SHARE = 1 / 8;
const LONGEST_SILENT_PAUSE_MS = 14_000;

/** Those checks fall on common ticks, since waking the thread costs more than a check. */
const SILENT_TICK_MS = 1000;

/** However many silent jobs keep running, a shard's samples of them are this far apart. */
const SILENT_SPACING_MS = 50;

/** A list takes a sample that is younger as it is. */
const LISTED_FRESH_MS = 500;

/** Input needs a moment to wake its reader, and a question to reach the log. So it looks twice. */
const CONFIRM_MS = 8;

const FRESH_MS = 50;

/** A caller does not wait longer for a keeper that has stalled. */
const SAMPLE_MS = 500;

/** A program that only watches the terminal gets this long to begin on its input. */
const REACTION_MS = 100;

/** It is taken to be asking something once it has been silent for this long. */
const QUIET_MS = 500;

const RAW: LineDiscipline = { lineMode: false, echo: false };

let nextUnwatchedAt = 0;
let nextSilentAt = 0;

export class ActivityWatch {
  /** The time of the last input, signal or mark. */
  invalidatedAt = 0;
  /** Absent once input or a mark has outdated it. */
  #sample?: { activity: Activity; at: number; runTimes?: RunTimes };
  readonly #questions: Questions;
  #sampledAt = 0;
  #epoch = 0;
  #watchers = 0;
  #pauses = 0;
  #timer?: NodeJS.Timeout;
  #dueAt = Infinity;
  #running: Promise<void> = Promise.resolve();
  #queued?: Promise<void>;

  constructor(private readonly session: TerminalSession) {
    this.#questions = new Questions(session);
  }

  get current(): Activity {
    const { shell, finished, healthy: sound } = this.session;
    if (finished || !sound) return UNKNOWN;
    if (shell.surelyReady) return { state: 'prompt', confidence: 'certain' };
    if (this.#sample) return this.#sample.activity;
    if (shell.ready) return { state: 'prompt', confidence: 'likely' };
    return this.invalidatedAt > 0 ? BUSY : UNKNOWN;
  }

  get isSampled(): boolean {
    return this.session.shell.surelyReady || this.#sample !== undefined;
  }

  get showsPrompt(): boolean {
    return this.session.shell.surelyReady || this.#sample?.activity.state === 'prompt';
  }

  get awaitsInput(): boolean {
    return this.#needsInputSince(this.invalidatedAt + REACTION_MS);
  }

  /** It is certain that it waits for input, or that is likely and it is quiet. */
  get isAsking(): boolean {
    return this.#needsInputSince(Math.max(this.invalidatedAt, this.session.lastActive) + QUIET_MS);
  }

  /** Keeps the samples coming. Gives the function that ends that. */
  watch(): () => void {
    this.#watchers++;
    this.scheduleSample();
    return () => void this.#watchers--;
  }

  /** After input, a signal or a mark, no earlier sample holds. */
  invalidate(): void {
    this.#epoch++;
    this.#sample = undefined;
    this.invalidatedAt = steadyNow();
    this.scheduleSample();
  }

  /** A program's time to react runs from when its keeper has acted, which a stall may put off. */
  onInputDelivered(): void {
    this.invalidatedAt = steadyNow();
    this.scheduleSample();
  }

  /** After output, it is worth looking again. */
  scheduleSample(): void {
    this.#pauses = 0;
    this.#schedule();
  }

  async refresh({ anew = false } = {}): Promise<void> {
    const fresh = !anew && steadyNow() - (this.#sample?.at ?? 0) < FRESH_MS;
    if (!fresh && !this.#needless) await waitAtMost(SAMPLE_MS, this.#nextSample());
  }

  /** Like `refresh`, for when there are many sessions: it is cheap unless the job has run unseen. */
  async refreshIfStale(): Promise<void> {
    const sample = this.#sample;
    if (!sample?.runTimes || !this.session.description.pty || this.#needless) return;
    const { state, confidence } = sample.activity;
    // An event loop runs all the time, and is the dearest to sample.
    if (state === 'prompt' || (state === 'needs_input' && confidence === 'likely')) return;
    if (steadyNow() - sample.at >= LISTED_FRESH_MS && !sample.runTimes.unchanged)
      await this.refresh();
  }

  get #needless(): boolean {
    const { shell, link, finished } = this.session;
    return !link.attached || finished || shell.surelyReady;
  }

  #needsInputSince(time: number): boolean {
    const { activity, at = 0 } = this.#sample ?? {};
    return activity?.state === 'needs_input' && (activity.confidence === 'certain' || at >= time);
  }

  #schedule(): void {
    const watched = this.#watchers > 0;
    const pause = watched
      ? (WATCHED_PAUSES_MS[this.#pauses] ?? WATCHED_PAUSES_MS.at(-1))
      : UNWATCHED_PAUSES_MS[this.#pauses];
    // A filter in a pipeline is always waiting for input, which is no news to anyone who has not asked.
    if (this.#needless || (!watched && !this.session.description.pty)) return;
    if (pause === undefined) this.#scheduleSilent();
    else if (steadyNow() + pause < this.#dueAt) this.#arm(pause, () => this.#due(pause));
  }

  /** A job can begin to read at any time without printing. A prompt or a blocked read stays as it is. */
  #scheduleSilent(): void {
    const { state, confidence } = this.#sample?.activity ?? UNKNOWN;
    const blocked = confidence === 'certain' && !this.#questions.pending;
    if (state === 'prompt' || blocked || this.#dueAt < Infinity) return;
    const silentMs = steadyNow() - Math.max(this.session.lastActive, this.invalidatedAt);
    const pause = Math.min(silentMs * SILENT_SHARE, LONGEST_SILENT_PAUSE_MS);
    const toTick = SILENT_TICK_MS - ((steadyNow() + pause) % SILENT_TICK_MS);
    this.#arm(Math.ceil(pause + toTick), () => this.#dueSilent());
  }

  #dueSilent(): void {
    if (this.#needless) return;
    if (!this.#questions.pending && this.#sample?.runTimes?.unchanged) return this.#schedule();
    const now = steadyNow();
    nextSilentAt = Math.max(now, nextSilentAt + SILENT_SPACING_MS);
    this.#arm(nextSilentAt - now, () => void this.#nextSample().then(() => this.#schedule()));
  }

  #arm(ms: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#dueAt = steadyNow() + ms;
    this.#timer = setTimeout(() => {
      this.#dueAt = Infinity;
      action();
    }, ms);
  }

  #due(pause: number): void {
    const now = steadyNow();
    const watched = this.#watchers > 0;
    const period = watched ? WATCHED_PERIOD_MS : UNWATCHED_PERIOD_MS;
    const stillActive = this.#pauses === 0 && now - this.session.lastActive < pause / 2;
    if (stillActive && now - this.#sampledAt < period) return this.#schedule();
    const sample = (): void => {
      this.#pauses++;
      void this.#nextSample().then(() => this.#schedule());
    };
    if (watched || this.#needless) return sample();
    nextUnwatchedAt = Math.max(now, nextUnwatchedAt + UNWATCHED_SPACING_MS);
    this.#arm(nextUnwatchedAt - now, sample);
  }

  /** While output is held up, no sample counts, and nothing will say when that has passed. */
  #keepSampling(): void {
    this.#pauses = Math.min(this.#pauses, UNWATCHED_PAUSES_MS.length - 1);
  }

  /** One that begins after this call. Concurrent callers share it. */
  #nextSample(): Promise<void> {
    return (this.#queued ??= this.#running =
      this.#running.then(async () => {
        this.#queued = undefined;
        // The keeper is away, or no descriptor is to be had. A later sample will tell.
        if (!this.#needless) await this.#takeSample().catch(() => this.#keepSampling());
      }));
  }

  async #takeSample(): Promise<void> {
    const { session } = this;
    const epoch = this.#epoch;
    this.#sampledAt = steadyNow();
    let verdict = await this.#probe();
    const known = this.#sample?.activity.state;
    const waits = verdict?.leaderWaits || verdict?.activity.state === 'needs_input';
    if (waits && known !== 'needs_input' && known !== 'prompt') {
      await sleep(CONFIRM_MS);
      await session.link.request({ type: 'flush' });
      verdict = await this.#probe();
    }
    if (session.output.behind) await session.output.catchUp();
    if (session.output.failing) this.#keepSampling();
    // A prompt would pass for a question while the command's end is yet to be taken.
    if (!verdict || epoch !== this.#epoch || session.finished || session.output.failing) return;
    const activity = session.shell.interpret(verdict);
    const changed = activity.state !== known;
    this.#sample = { activity, at: steadyNow(), runTimes: verdict.runTimes };
    if (session.description.pty || this.#watchers > 0) this.#questions.reconcile();
    if (changed || activity.state === 'needs_input') session.changed.notify();
  }

  /** Gives nothing while a program waits, and input is on its way to it or its output is held up. */
  async #probe(): Promise<JobSample | undefined> {
    const { link, program, sandbox, output } = this.session;
    const { terminal, inputPipe } = link;
    const modes = output.scanner?.modes;
    let [inTransit, paused] = [false, false];
    const verdict = await probeJob({
      job: () => program.foregroundJob(),
      leader: () => program.pid,
      inputs: terminal
        ? [terminal, '/dev/tty', ...(sandbox ? ['/dev/console'] : [])]
        : [inputPipe ?? '?'],
      async peek(peeks) {
        const { peeked } = await link.request({ type: 'peek', peeks });
        inTransit ||= (peeked?.queued ?? 0) > 0;
        paused ||= peeked?.paused === true;
        return peeked?.contents ?? [];
      },
      async discipline(reads) {
        if (!terminal) return undefined;
        // An editor that watches the terminal has told all that `stty` could.
        return !reads && modes?.bracketedPaste ? RAW : readLineDiscipline(terminal);
      },
    });
    if (paused) this.#keepSampling();
    return (inTransit || paused) && verdict.activity.state !== 'busy' ? undefined : verdict;
  }
}
