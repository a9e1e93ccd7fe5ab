// A file that is freed when the disk fills, so that sessions can still be closed and deleted.
// A program that is still filling the disk takes that room, so there are also small spare files, each
// freed just before a write that needs it. Every thread has one of these, on the same flag.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { HoldfastError } from '../protocol/errors.js';
import { isDiskFull, writeAtomically } from '../system/files.js';
import { diskSpaceLevel, RESERVE_BYTES } from './disk-space.js';
import type { Layout } from './layout.js';

const SPARES = 64;
const SPARE_BYTES = 8 << 10;

/** So that a write that can't fit leaves some for others. */
const SPARES_PER_WRITE = 8;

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

  release(): void {
    Atomics.store(this.#flag, 0, 1);
    rmSync(this.layout.reserve, { force: true });
  }

  /** Runs a write. If it finds the disk full, it is tried once more in the freed space. */
  writeUsingReserve<T>(write: () => T): T {
    try {
      return write();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.release();
      return write();
    }
  }

  /** As `spend`, and then with spares: for the writes without which no session could be ended. */
  writeCritical<T>(write: () => T): T {
    for (let freed = 0; ; freed++) {
      try {
        return freed === 0 ? this.writeUsingReserve(write) : write();
      } catch (error) {
        if (!isDiskFull(error) || freed === SPARES_PER_WRITE || !this.#freeSpare()) throw error;
      }
    }
  }

  /** Looks at the disk, and frees the reserve or makes it again. */
  reconcile(): void {
    const room = diskSpaceLevel(this.layout.home);
    if (room === 'full') return this.release();
    if (room === 'tight') return;
    try {
      if (!existsSync(this.layout.reserve)) {
        writeAtomically(this.layout.reserve, Buffer.alloc(RESERVE_BYTES));
      }
      this.#makeSpares();
      Atomics.store(this.#flag, 0, 0);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.release();
    }
  }

  #spare(index: number): string {
    return join(this.layout.spares, `${index}`);
  }

  #freeSpare(): boolean {
    for (let index = 0; index < SPARES; index++) {
      if (!existsSync(this.#spare(index))) continue;
      rmSync(this.#spare(index), { force: true });
      return true;
    }
    return false;
  }

  /** The first to be freed is the last to be made, and so tells whether any is missing. */
  #makeSpares(): void {
    if (existsSync(this.#spare(0))) return;
    mkdirSync(this.layout.spares, { recursive: true, mode: 0o700 });
    for (let index = SPARES - 1; index >= 0; index--)
      writeAtomically(this.#spare(index), Buffer.alloc(SPARE_BYTES));
  }
}
