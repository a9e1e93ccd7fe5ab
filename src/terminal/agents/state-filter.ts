// Decides when what an agent's screen shows counts as its state. A screen can be caught half drawn, and
// it lags behind input. No I/O, and the caller supplies the time.
import type { Reading } from './agent-rules.js';

/** How long a new state must show. An agent may look idle between two steps of one turn. */
const CONFIRM_MS = { starting: 0, working: 0, blocked: 100, idle: 400 };

/** Input that has not changed the state by the time that the screen is this still never will. */
const STILL_MS = 1000;

/** The same, for an agent that keeps drawing or computing. */
const MAX_REACTION_MS = 10_000;

/** A screen that no rule knows is a dialog once it is this still, if the agent waits for input. */
const UNKNOWN_STILL_MS = 10_000;

/** How often to look again while a decision depends on the job's activity. */
const RECHECK_MS = 250;

export interface Look {
  now: number;
  /** Absent if no rule applies. */
  reading?: Reading;
  /** When the screen's text last changed. */
  changedAt: number;
  /** When input was last sent, if the agent has not yet been seen to react to it. */
  inputAt?: number;
  /** What the kernel shows the job doing since the last input. */
  job: 'busy' | 'polls' | 'reads' | 'unknown';
}

export interface Verdict {
  /** The state from now on, if it is decided. It may be the current one. */
  reading?: Reading & { isGuess?: true };
  /** The outcome can change after this delay, even if the screen does not. */
  recheckMs?: number;
}

export class StateFilter {
  #candidate?: { state: Reading['state']; since: number };

  /** The screen shows another state than the current one, which is not yet confirmed. */
  get isChanging(): boolean {
    return this.#candidate !== undefined;
  }

  decide(current: Reading['state'], look: Look): Verdict {
    const { now, reading, changedAt, inputAt, job } = look;
    if (reading?.state !== this.#candidate?.state) this.#candidate = undefined;
    if (!reading) {
      const left = Math.max(changedAt, inputAt ?? 0) + UNKNOWN_STILL_MS - now;
      if (job === 'reads' || (left <= 0 && job === 'polls'))
        return { reading: { state: 'blocked', isGuess: true } };
      return { recheckMs: left > 0 ? left : undefined };
    }
    const { state } = reading;
    // After input, an idle screen or the same dialog may just not have been redrawn yet.
    const mayBeStale = state === 'idle' ? current !== 'blocked' : state === current;
    if (inputAt !== undefined && mayBeStale && now < inputAt + MAX_REACTION_MS) {
      const left = (state === 'working' ? inputAt : Math.max(inputAt, changedAt)) + STILL_MS - now;
      if (left > 0) return { recheckMs: left };
      if (job === 'busy' && state !== 'working') return { recheckMs: RECHECK_MS };
    }
    if (state !== current) {
      const left = (this.#candidate ??= { state, since: now }).since + CONFIRM_MS[state] - now;
      if (left > 0) return { recheckMs: left };
    }
    this.#candidate = undefined;
    return { reading };
  }
}
