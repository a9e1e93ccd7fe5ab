// Runs a caller's pattern without holding up the shard: here if even its worst case is short, and
// else in the jobs pool.
import type { Range } from '../../protocol/session.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import { compilePattern, type Pattern } from '../../vt/text/pattern.js';
import type { TerminalSession } from '../terminal-session.js';

/** A step took about 20 ns at worst when measured, so these are 4 ms and 100 ms. */
const STEPS_HERE = 200_000;
const STEPS_IN_A_JOB = 5_000_000;

/** A search keeps up to this much text besides the pattern's reach. */
const KEPT_BYTES = 2048;

const MIN_SLICE_BYTES = 1024;
const SLICE_BYTES = 16 << 10;
export const JOB_SLICE_BYTES = 128 << 10;

/** From this far behind, large slices in another thread are quicker than small ones here. */
const FAR_BEHIND_BYTES = 256 << 10;

export class PatternFinder {
  readonly #pattern: Pattern;

  constructor(
    private readonly session: TerminalSession,
    private readonly sought: { pattern: string; regex?: boolean },
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#pattern = compilePattern(sought.pattern, sought.regex ?? false);
  }

  get reach(): number {
    return this.#pattern.reach;
  }

  /** How much new output to search at once. */
  sliceBytes(behind: number): number {
    const { costPerByte: steps, reach } = this.#pattern;
    if (steps === 0) return SLICE_BYTES;
    const here = Math.min(STEPS_HERE / steps - reach - KEPT_BYTES, SLICE_BYTES);
    if (here >= MIN_SLICE_BYTES && behind < FAR_BEHIND_BYTES) return Math.floor(here);
    return Math.floor(Math.min(Math.max(STEPS_IN_A_JOB / steps, reach), JOB_SLICE_BYTES));
  }

  async find(text: Buffer, from: number): Promise<Range | undefined> {
    const { costPerByte: steps } = this.#pattern;
    const { host, id } = this.session;
    if (steps * (text.length - from) > STEPS_HERE) {
      const input = { source: this.sought.pattern, text, from };
      return host.jobs.run(id, { name: 'findPattern', input }, this.signal);
    }
    if (steps > 0) await yieldIfBusy();
    return host.runAs(id, () => this.#pattern.find(text, from));
  }
}
