// Waits for the first of a call's conditions. Output, transitions and the activity's samples wake it.
import type { Condition, Outcome } from '../../protocol/conditions.js';
import type { Caller } from '../../protocol/caller.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import { OutputWatch, type Found } from '../output/output-watch.js';
import { PatternFinder } from '../output/pattern-finder.js';
import { PortWatch } from './port-watch.js';
import { ScreenWatch } from '../screen/screen-watch.js';
import type { TerminalSession } from '../terminal-session.js';

/** What was printed before a wait's timeout is still searched, for up to this long after it. */
const BACKLOG_GRACE_MS = 1000;

/** A host that does not answer holds up the other conditions for no longer. */
const FIRST_PROBE_MS = 1000;

interface Wait {
  until: Condition[];
  from: number;
  timeoutMs: number;
  signal: AbortSignal | undefined;
  caller: Caller | undefined;
  /** Ends the wait as `cancelled`. It is asked at every change, and the activity is watched for it. */
  isOver?(): boolean;
}

function endOutcome({ chart: actor }: TerminalSession): Outcome {
  const { exitCode, signal, lostReason } = actor.context;
  if (lostReason) return { kind: 'lost' };
  return signal === undefined ? { kind: 'exited', exitCode } : { kind: 'signal', signal };
}

class Waiter {
  readonly #deadline: number;
  readonly #output?: OutputWatch;
  readonly #screen?: ScreenWatch;
  #ports?: PortWatch;
  /** Set if a search can take long, and so may have to be left behind. */
  readonly #slowWork?: AbortController;
  readonly #needsActivity: boolean;

  constructor(
    private readonly session: TerminalSession,
    private readonly wait: Wait,
  ) {
    const { until } = wait;
    this.#deadline = steadyNow() + wait.timeoutMs;
    const slow = until.some(
      (each) => each.kind === 'screen' || (each.kind === 'match' && each.regex),
    );
    this.#slowWork = slow ? new AbortController() : undefined;
    this.#needsActivity = until.some(({ kind }) => kind === 'prompt' || kind === 'input');
    const finders = {
      match: new Map<number, PatternFinder>(),
      screen: new Map<number, PatternFinder>(),
    };
    for (const [index, each] of until.entries()) {
      if (each.kind !== 'match' && each.kind !== 'screen') continue;
      finders[each.kind].set(index, new PatternFinder(session, each, this.#slowWork?.signal));
    }
    if (finders.match.size > 0) this.#output = new OutputWatch(session, finders.match, wait.from);
    if (finders.screen.size > 0) this.#screen = new ScreenWatch(session, finders.screen);
  }

  async run(): Promise<Outcome> {
    const { session, wait } = this;
    const unwatch = (this.#needsActivity || wait.isOver) && session.activity.watch();
    const byAgent = wait.caller?.kind !== 'human';
    if (byAgent) session.waitingAgents++;
    try {
      if (this.#needsActivity) await session.activity.refresh();
      if (wait.until.some(({ kind }) => kind === 'port')) {
        this.#ports = new PortWatch(session, wait.until);
        // Even a wait with no time gets one probe.
        await waitAtMost(FIRST_PROBE_MS, this.#ports.probedOnce, wait.signal);
      }
      const outcome = this.#loop();
      if (!this.#slowWork) return await outcome;
      const patience = this.#deadline + 2 * BACKLOG_GRACE_MS - steadyNow();
      const cut: Outcome | undefined = await waitAtMost(patience, outcome, wait.signal);
      return cut ?? (wait.signal?.aborted ? { kind: 'cancelled' } : this.#timeout());
    } finally {
      if (byAgent) session.waitingAgents--;
      if (unwatch) unwatch();
      this.#slowWork?.abort();
      this.#ports?.close();
    }
  }

  async #loop(): Promise<Outcome> {
    const { session, wait } = this;
    const anyChange =
      this.#output ?? this.#screen ?? this.#ports ?? wait.isOver ?? this.#needsActivity;
    const pulse = anyChange ? session.changed : session.transitioned;
    for (;;) {
      const changes = pulse.count;
      if (wait.signal?.aborted || this.#slowWork?.signal.aborted || wait.isOver?.())
        return { kind: 'cancelled' };
      let found: Found | undefined;
      if (this.#output?.ready) found = await this.#output.step();
      if (!found && this.#screen?.stale) found = await this.#screen.search();
      if (found) return { kind: 'condition_met', ...found };
      const now = steadyNow();
      const behind = this.#output?.behind ?? false;
      const outcome = this.#judge(now, behind);
      if (outcome) return outcome;
      if (now >= this.#deadline + (behind ? BACKLOG_GRACE_MS : 0)) return this.#timeout();
      if (this.#output?.ready || pulse.count !== changes) continue;
      const dueAt = Math.min(this.#deadline, ...wait.until.map((each) => this.#quietAt(each)));
      await pulse.wait(behind ? BACKLOG_GRACE_MS : dueAt - now, wait.signal);
    }
  }

  /** A pattern that is in the output already wins over the conditions that hold now. */
  #judge(now: number, behind: boolean): Outcome | undefined {
    const { session, wait } = this;
    const started = wait.until.some(({ kind }) => kind === 'started');
    if (started && session.chart.context.pid !== undefined) return { kind: 'started' };
    if (behind) return undefined;
    if (session.finished) return this.#screen?.stale ? undefined : endOutcome(session);
    const index = wait.until.findIndex(
      (each) =>
        now >= this.#quietAt(each) ||
        this.#ports?.isOpen(each) ||
        (each.kind === 'prompt' && session.activity.showsPrompt) ||
        (each.kind === 'input' && session.activity.awaitsInput),
    );
    return index < 0 ? undefined : { kind: 'condition_met', index };
  }

  #quietAt(condition: Condition): number {
    return condition.kind === 'quiet' ? this.session.lastActive + condition.durationMs : Infinity;
  }

  #timeout(): Outcome {
    return { kind: 'timeout', from: this.#output?.resumeFrom ?? this.wait.from };
  }
}

export function waitUntil(session: TerminalSession, wait: Wait): Promise<Outcome> {
  return new Waiter(session, wait).run();
}
