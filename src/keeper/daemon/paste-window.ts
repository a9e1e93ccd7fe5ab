// Tells when a program will no longer take Enter for a line break within the text before it.
//
// Such a program goes by the time between the moments at which it handles two keys, which on a busy
// machine has little to do with when they were written. So only time that it spends asleep counts.
import { readdirSync } from 'node:fs';
import { platform } from '../../store/log-writer.js';
import { peek } from './peek.js';

export const SAMPLE_MS = 20;

/** Samples that must find it asleep before Enter. The longest window known is 120 ms. */
const BEFORE_ENTER = 9;

/** And after Enter, which would be taken for a paste if it were read with the text that follows. */
const AFTER_ENTER = 2;

/** Behind a relay, output is the only sign of work. It counts for less, since a spinner never stops. */
const WEIGHT_WHILE_PRINTING = 1 / 3;

/** Until the text has been echoed it may not have arrived. Not all text is echoed. */
const ECHO_MS = 500;

/** A program that never sleeps gets Enter after this much processor time. Some redraw for every key. */
const CPU_MS = 2000;
const CPU_MS_PER_BYTE = 50;
const MS_PER_TICK = 10;

/** However little of a processor it gets. */
const LONGEST_MS = 600_000;

const MAX_THREADS = 128;

function threadsOf(pid: number): string[] {
  if (!platform.hasProc) return [];
  try {
    return readdirSync(`/proc/${pid}/task`).map((tid) => `${pid}/task/${tid}`);
  } catch {
    // It has ended.
    return [];
  }
}

function sample(pids: number[]): { working: boolean; cpuMs: number } {
  const total = { working: false, cpuMs: 0 };
  for (const thread of pids.flatMap(threadsOf).slice(0, MAX_THREADS)) {
    const line = Buffer.from(peek({ path: `${thread}/stat`, length: 512 }) ?? []).toString();
    const fields = line.slice(line.lastIndexOf(')') + 2).split(' ');
    total.working ||= fields[0] === 'R' || fields[0] === 'D';
    total.cpuMs += (Number(fields[11] ?? 0) + Number(fields[12] ?? 0)) * MS_PER_TICK;
  }
  return total;
}

/** The input that was last written to a child. */
export interface LastInput {
  at: number;
  bytes: number;
  /** The child has printed since. */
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

  /** To be asked every `SAMPLE_MS`. */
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
