// A file that is freed when the disk fills, so that sessions can still be closed and deleted.
// Every thread has one of these, on the same flag.
import { existsSync, rmSync } from 'node:fs';
import { HoldfastError } from '../protocol/errors.js';
import { isDiskFull, writeAtomically } from '../system/files.js';
import { diskRoom, RESERVE_BYTES } from './disk-space.js';
import type { Layout } from './layout.js';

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
    rmSync(this.layout.reserve, { force: true });
  }

  /** Runs a write. If it finds the disk full, it is tried once more in the freed space. */
  spend<T>(write: () => T): T {
    try {
      return write();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.free();
      return write();
    }
  }

  /** Looks at the disk, and frees the reserve or makes it again. */
  review(): void {
    const room = diskRoom(this.layout.home);
    if (room === 'full') return this.free();
    if (room === 'tight') return;
    try {
      if (!existsSync(this.layout.reserve)) {
        writeAtomically(this.layout.reserve, Buffer.alloc(RESERVE_BYTES));
      }
      Atomics.store(this.#flag, 0, 0);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.free();
    }
  }
}
