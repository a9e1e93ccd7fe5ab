// A file that is freed when the disk fills, so that sessions can still be closed and deleted.
// Every thread has one of these, on the same flag.
import { rmSync, statSync, truncateSync } from 'node:fs';
import { HoldfastError } from '../protocol/errors.js';
import { isDiskFull, writeAtomically } from '../system/files.js';
import { diskRoom, RESERVE_BYTES } from './disk-space.js';
import type { Layout } from './layout.js';

/**
 * A program that is still filling the disk takes what is freed. So this much more stays in the file,
 * and is given up a little at a time, just before a write that needs it.
 */
const HELD_BACK_BYTES = 512 << 10;

const WHOLE_BYTES = RESERVE_BYTES + HELD_BACK_BYTES;
const BLOCK_BYTES = 4096;

export function storageFull(): HoldfastError {
  return new HoldfastError(
    'storage_full',
    "The node's disk is full. Free some space or delete sessions; paused ones then go on.",
  );
}

export class DiskReserve {
  readonly #flag: Int32Array;

  constructor(
    private readonly layout: Layout,
    readonly shared = new SharedArrayBuffer(4),
  ) {
    this.#flag = new Int32Array(shared);
  }

  get full(): boolean {
    return Atomics.load(this.#flag, 0) === 1;
  }

  free(): void {
    Atomics.store(this.#flag, 0, 1);
    this.#shrinkTo(HELD_BACK_BYTES);
  }

  /** Runs a write. While it finds the disk full, it is tried again with more of the reserve freed. */
  spend<T>(write: () => T): T {
    for (let tries = 0; ; tries++) {
      try {
        return write();
      } catch (error) {
        if (!isDiskFull(error)) throw error;
        if (tries === 0) this.free();
        else if (this.#size() === 0) throw error;
        else this.#shrinkTo(Math.max(0, this.#size() - tries * BLOCK_BYTES));
      }
    }
  }

  /** Looks at the disk, and frees the reserve or makes it again. */
  review(): void {
    const room = diskRoom(this.layout.home);
    if (room === 'full') return this.free();
    if (room === 'tight') return;
    try {
      if (this.#size() < WHOLE_BYTES)
        writeAtomically(this.layout.reserve, Buffer.alloc(WHOLE_BYTES));
      Atomics.store(this.#flag, 0, 0);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.free();
    }
  }

  #size(): number {
    return statSync(this.layout.reserve, { throwIfNoEntry: false })?.size ?? 0;
  }

  #shrinkTo(bytes: number): void {
    try {
      if (this.#size() > bytes) truncateSync(this.layout.reserve, bytes);
    } catch {
      // Unlike truncating, this needs no descriptor.
      rmSync(this.layout.reserve, { force: true });
    }
  }
}
