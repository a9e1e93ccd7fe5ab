// Decides when Enter can be sent without a program treating it as a line break in pasted text.
//
// Such programs detect a paste by the time between handling two keys. On a busy machine that has
// little to do with when the keys were written, so only time that the program spends asleep counts.
import { readdirSync } from 'node:fs';
import { platform } from '../../system/platform/index.js';
import { peek } from './peek.js';

export const SAMPLE_MS = 20;

/** The idle samples needed before Enter. The longest known paste window is 120 ms. */
const BEFORE_ENTER = 9;

/** The idle samples needed after Enter, so that it is not read together with the next text. */
const AFTER_ENTER = 2;

/**
 * Behind a relay such as ssh, output is the only sign of work. A sample with output still counts a
 * little, because a spinner never stops printing.
 */
const WEIGHT_WHILE_PRINTING = 1 / 3;

/** Text may not have arrived until it is echoed. Not all text is echoed, so the wait is bounded. */
const ECHO_MS = 500;

/** A program that never sleeps gets Enter after this much CPU time. Some redraw for every key. */
const CPU_MS = 2000;
const CPU_MS_PER_BYTE = 50;
const MS_PER_TICK = 10;

/** The upper bound on the wait, however little CPU time the program gets. */
const LONGEST_MS = 600_000;

const MAX_THREADS = 128;

function threadsOf(pid: number): string[] {
  if (!platform.hasProc) return [];
  try {
    return readdirSync(`/proc/${pid}/task`).map((tid) => `${pid}/task/${tid}`);
  } catch {
    // The process has exited.
    return [];
  }
}

function sample(pids: number[]): { working: boolean; cpuMs: number } {
  const total = { working: false, cpuMs: 0 };
  for (const thread of pids.flatMap(threadsOf).slice(0, MAX_THREADS)) {
    const line = Buffer.from(peek({ path: `${thread}/stat`, length: 512 }) ?? []).toString();
    const fields = line.slice(line.lastIndexOf(')') + 2).split(' ');
    // Fields of proc(5): the state comes first, and 11 and 12 are the user and system CPU time.
    total.working ||= fields[0] === 'R' || fields[0] === 'D';
    total.cpuMs += (Number(fields[11] ?? 0) + Number(fields[12] ?? 0)) * MS_PER_TICK;
  }
  return total;
}

/** The input that was last written to a child. */
export interface LastInput {
  at: number;
  bytes: number;
  /** The child has printed something since this input. */
  echoed: boolean;
}

export class PasteWindow {
  #remaining: number;
  #printed = false;
  #firstCpuMs?: number;

  constructor(
    private readonly readers: number[],
    private readonly input: LastInput,
    side: 'before_enter' | 'after_enter',
  ) {
    this.#remaining = side === 'before_enter' ? BEFORE_ENTER : AFTER_ENTER;
  }

  childPrinted(): void {
    this.#printed = true;
  }

  /** Takes a sample. Call this every `SAMPLE_MS`. */
  hasPassed(): boolean {
    const { at, bytes, echoed } = this.input;
    const age = performance.now() - at;
    const { working, cpuMs } = sample(this.readers);
    this.#firstCpuMs ??= cpuMs;
    if (!working && (echoed || age >= ECHO_MS))
      this.#remaining -= this.#printed ? WEIGHT_WHILE_PRINTING : 1;
    this.#printed = false;
    const spinning = cpuMs - this.#firstCpuMs >= CPU_MS + bytes * CPU_MS_PER_BYTE;
    return this.#remaining <= 0 || spinning || age >= LONGEST_MS;
  }
}
