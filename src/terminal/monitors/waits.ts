// Waits for the first of a call's `until` conditions. Output, transitions and activity samples wake
// a wait.
import type { Caller } from '../../protocol/caller.js';
import type { Condition, Outcome } from '../../protocol/conditions.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import { OutputWatch, type Found } from '../output/output-watch.js';
import { PatternFinder } from '../output/pattern-finder.js';
import { ScreenWatch } from '../screen/screen-watch.js';
import type { TerminalStore } from '../stored-state.js';
import { PortWatch } from './port-watch.js';
import type { SensorDeps } from './sensor.js';

/** Output that was printed before a wait's timeout is still searched, for up to this long after it. */
const BACKLOG_GRACE_MS = 1000;

/** The longest that an unresponsive host may delay the other conditions. */
const FIRST_PROBE_MS = 1000;

interface Wait {
  until: Condition[];
  /** The cursor from which the output is searched. */
  from: number;
  timeoutMs: number;
  signal: AbortSignal | undefined;
  caller: Caller | undefined;
  /** Ends the wait as `cancelled`. It is called on every change, and the activity is watched for it. */
  isOver?(): boolean;
}

function isAgentState({ kind }: Condition): boolean {
  return kind === 'idle' || kind === 'blocked';
}

function endOutcome({ chart }: Pick<TerminalStore, 'chart'>): Outcome {
  const { exitCode, signal, lostReason } = chart.context;
  if (lostReason) return { kind: 'lost' };
  return signal === undefined ? { kind: 'exited', exitCode } : { kind: 'signal', signal };
}

/** One call's wait. */
class Waiter {
  readonly #deadline: number;
  readonly #output?: OutputWatch;
  readonly #screen?: ScreenWatch;
  #ports?: PortWatch;
  /** Set if a search can be slow, and so may have to be abandoned at the deadline. */
  readonly #slowSearch?: AbortController;
  readonly #needsActivity: boolean;

  constructor(
    private readonly deps: SensorDeps,
    private readonly wait: Wait,
  ) {
    const { until } = wait;
    this.#deadline = steadyNow() + wait.timeoutMs;
    const slow = until.some(
      (each) => each.kind === 'screen' || (each.kind === 'match' && each.regex),
    );
    this.#slowSearch = slow ? new AbortController() : undefined;
    this.#needsActivity = until.some(
      (each) => each.kind === 'prompt' || each.kind === 'input' || isAgentState(each),
    );
    const finders = {
      match: new Map<number, PatternFinder>(),
      screen: new Map<number, PatternFinder>(),
    };
    for (const [index, each] of until.entries()) {
      if (each.kind !== 'match' && each.kind !== 'screen') continue;
      finders[each.kind].set(index, new PatternFinder(deps, each, this.#slowSearch?.signal));
    }
    if (finders.match.size > 0)
      this.#output = new OutputWatch(deps.output, finders.match, wait.from);
    if (finders.screen.size > 0) this.#screen = new ScreenWatch(deps, finders.screen);
  }

  async run(): Promise<Outcome> {
    const { deps, wait } = this;
    const unwatch = (this.#needsActivity || wait.isOver) && deps.activity.watch();
    try {
      if (this.#needsActivity) await deps.activity.refresh();
      if (wait.until.some(({ kind }) => kind === 'port')) {
        this.#ports = new PortWatch(deps, wait.until);
        // Even a wait with a timeout of 0 gets one probe.
        await waitAtMost(FIRST_PROBE_MS, this.#ports.probedOnce, wait.signal);
      }
      const outcome = this.#loop();
      if (!this.#slowSearch) return await outcome;
      const timeoutMs = this.#deadline + 2 * BACKLOG_GRACE_MS - steadyNow();
      const inTime: Outcome | undefined = await waitAtMost(timeoutMs, outcome, wait.signal);
      return inTime ?? (wait.signal?.aborted ? { kind: 'cancelled' } : this.#timeout());
    } finally {
      if (unwatch) unwatch();
      this.#slowSearch?.abort();
      this.#ports?.close();
    }
  }

  async #loop(): Promise<Outcome> {
    const { deps, wait } = this;
    const wakesOnOutput =
      [this.#output, this.#screen, this.#ports, wait.isOver].some(Boolean) || this.#needsActivity;
    const notifier = wakesOnOutput ? deps.store.changed : deps.store.transitioned;
    for (;;) {
      const countBefore = notifier.count;
      if (wait.signal?.aborted || this.#slowSearch?.signal.aborted || wait.isOver?.())
        return { kind: 'cancelled' };
      let found: Found | undefined;
      if (this.#output?.ready) found = await this.#output.step();
      if (!found && this.#screen?.stale) found = await this.#screen.search();
      if (found) return { kind: 'condition_met', ...found };
      const now = steadyNow();
      const behind = this.#output?.behind ?? false;
      const outcome = this.#checkConditions(now, behind);
      if (outcome) return outcome;
      if (now >= this.#deadline + (behind ? BACKLOG_GRACE_MS : 0)) return this.#timeout();
      if (this.#output?.ready || notifier.count !== countBefore) continue;
      const dueAt = Math.min(this.#deadline, ...wait.until.map((each) => this.#quietAt(each)));
      await notifier.wait(behind ? BACKLOG_GRACE_MS : dueAt - now, wait.signal);
    }
  }

  /**
   * Checks the conditions other than patterns. They must wait while output is unsearched, because a
   * match in it wins.
   */
  #checkConditions(now: number, behind: boolean): Outcome | undefined {
    const { deps, wait } = this;
    const started = wait.until.some(({ kind }) => kind === 'started');
    if (started && deps.store.chart.context.pid !== undefined) return { kind: 'started' };
    if (behind) return undefined;
    if (deps.store.finished) return this.#screen?.stale ? undefined : endOutcome(deps.store);
    const index = wait.until.findIndex(
      (each) =>
        now >= this.#quietAt(each) ||
        this.#ports?.isOpen(each) ||
        (each.kind === 'prompt' && deps.activity.showsPrompt) ||
        (each.kind === 'input' && deps.activity.awaitsInput) ||
        each.kind === deps.agent.settledState,
    );
    if (index >= 0) return { kind: 'condition_met', index };
    // The agent has exited or never started, so nothing else could end this wait.
    const isPointless = wait.until.length > 0 && wait.until.every(isAgentState);
    return isPointless && deps.activity.showsPrompt ? { kind: 'cancelled' } : undefined;
  }

  #quietAt(condition: Condition): number {
    return condition.kind === 'quiet'
      ? this.deps.output.lastActive + condition.durationMs
      : Infinity;
  }

  #timeout(): Outcome {
    return { kind: 'timeout', from: this.#output?.resumeFrom ?? this.wait.from };
  }
}

export class Waits {
  #agentWaits = 0;

  constructor(private readonly deps: SensorDeps) {}

  get agentIsWaiting(): boolean {
    return this.#agentWaits > 0;
  }

  async until(wait: Wait): Promise<Outcome> {
    const waiter = new Waiter(this.deps, wait);
    const byAgent = wait.caller?.kind !== 'human';
    if (byAgent) this.#agentWaits++;
    try {
      return await waiter.run();
    } finally {
      if (byAgent) this.#agentWaits--;
    }
  }
}
