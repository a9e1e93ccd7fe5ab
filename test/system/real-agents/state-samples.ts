// Samples a terminal's agent state while the truth is known, and scores the samples.
import { setTimeout as sleep } from 'node:timers/promises';

const PERIOD_MS = 100;

/** The samples that are scored begin this long after the truth changes, whatever Holdfast says. */
export const TRANSITION_MS = 1500;
const SCORED_SAMPLES = 15;

export class StateSamples {
  /** Each has the `truth`, its `name`, and the states `seen` in the `transition` and afterwards. */
  stretches = [];

  /** Call this as soon as `truth` holds. It must hold until this returns. */
  async take(session, truth, name) {
    const stretch = { name, truth, transition: [], seen: [] };
    const scoredFrom = performance.now() + TRANSITION_MS;
    while (stretch.seen.length < SCORED_SAMPLES) {
      const into = performance.now() < scoredFrom ? stretch.transition : stretch.seen;
      into.push((await session.refresh()).agent?.state);
      await sleep(PERIOD_MS);
    }
    this.stretches.push(stretch);
  }

  /** `parts` names the lists of samples to count. Without `state`, all stretches count. */
  score(parts, state) {
    const results = this.stretches
      .filter(({ truth }) => truth === (state ?? truth))
      .flatMap((stretch) => parts.flatMap((part) => stretch[part]).map((s) => s === stretch.truth));
    return { right: results.filter(Boolean).length, of: results.length };
  }

  /** The dialogs that were not reported as blocked by the end of their stretch. */
  get missedDialogs() {
    return this.stretches.filter(({ truth, seen }) => truth === 'blocked' && seen.at(-1) !== truth);
  }

  toString() {
    const text = (...args) => Object.values(this.score(...args)).join('/');
    const states = ['working', 'blocked', 'idle'].map((each) => `${each} ${text(['seen'], each)}`);
    return `${states.join(', ')}; with the transitions ${text(['transition', 'seen'])}`;
  }
}
