// Runs a caller's pattern without blocking the shard: inline if even its worst case is quick, and
// otherwise in the job pool.
import type { Range } from '../../protocol/session.js';
import type { SessionServices } from '../../session/session-services.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import { compilePattern, type Pattern } from '../../vt/text/pattern.js';
import type { TerminalStore } from '../stored-state.js';

/** Cost budgets. One unit was measured at about 20 ns at worst, so these are 4 ms and 100 ms. */
const INLINE_BUDGET = 200_000;
const JOB_BUDGET = 5_000_000;

/** A search carries over up to this much text, besides the longest possible match. */
const CARRIED_BYTES = 2048;

const MIN_SLICE_BYTES = 1024;
const SLICE_BYTES = 16 << 10;
export const JOB_SLICE_BYTES = 128 << 10;

/** From this far behind, large slices in a job thread are quicker than small ones inline. */
const FAR_BEHIND_BYTES = 256 << 10;

interface FinderDeps {
  readonly store: Pick<TerminalStore, 'id'>;
  readonly host: Pick<SessionServices, 'jobs' | 'runAs'>;
}

export class PatternFinder {
  readonly #pattern: Pattern;

  constructor(
    private readonly deps: FinderDeps,
    private readonly query: { pattern: string; regex?: boolean },
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#pattern = compilePattern(query.pattern, query.regex ?? false);
  }

  /** How many bytes a match can span. */
  get reach(): number {
    return this.#pattern.reach;
  }

  /** How much new output to search at once. */
  sliceBytes(behind: number): number {
    const { costPerByte, reach } = this.#pattern;
    if (costPerByte === 0) return SLICE_BYTES;
    const inlineBytes = Math.min(INLINE_BUDGET / costPerByte - reach - CARRIED_BYTES, SLICE_BYTES);
    if (inlineBytes >= MIN_SLICE_BYTES && behind < FAR_BEHIND_BYTES) return Math.floor(inlineBytes);
    return Math.floor(Math.min(Math.max(JOB_BUDGET / costPerByte, reach), JOB_SLICE_BYTES));
  }

  async find(text: Buffer, from: number): Promise<Range | undefined> {
    const { costPerByte } = this.#pattern;
    const { host, store } = this.deps;
    if (costPerByte * (text.length - from) > INLINE_BUDGET) {
      const input = { source: this.query.pattern, text, from };
      return host.jobs.run(store.id, { name: 'findPattern', input }, this.signal);
    }
    if (costPerByte > 0) await yieldIfBusy();
    return host.runAs(store.id, () => this.#pattern.find(text, from));
  }
}
