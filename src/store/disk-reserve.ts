// Reserved disk space that is released when the disk fills, so that sessions can still be closed
// and deleted. A program that keeps writing can consume the released space, so there are also small
// spare files, each deleted just before a write that needs it. Each thread has its own DiskReserve,
// and they share one "full" flag.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { HoldfastError } from '../protocol/errors.js';
import { isDiskFull, writeAtomically } from '../system/files.js';
import { diskSpaceLevel, RESERVE_BYTES } from './disk-space.js';
import type { Layout } from './layout.js';

const SPARES = 64;
const SPARE_BYTES = 8 << 10;

/** Stops a write that can never fit from using up all the spares. */
const SPARES_PER_WRITE = 8;

export function storageFull(): HoldfastError {
  return new HoldfastError(
    'storage_full',
    "The node's disk is full. Free some space or delete sessions; paused sessions then resume.",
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

  /** Runs a write. If the disk is full, releases the reserve and retries once. */
  writeUsingReserve<T>(write: () => T): T {
    try {
      return write();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.release();
      return write();
    }
  }

  /**
   * Like `writeUsingReserve`, but also uses spares. For writes that are needed to end a session.
   */
  writeCritical<T>(write: () => T): T {
    for (let freed = 0; ; freed++) {
      try {
        return freed === 0 ? this.writeUsingReserve(write) : write();
      } catch (error) {
        if (!isDiskFull(error) || freed === SPARES_PER_WRITE || !this.#freeSpare()) throw error;
      }
    }
  }

  /** Checks the free space, and releases or recreates the reserve. */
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

  /** Spare 0 is deleted first and created last, so if it exists, all of them do. */
  #makeSpares(): void {
    if (existsSync(this.#spare(0))) return;
    mkdirSync(this.layout.spares, { recursive: true, mode: 0o700 });
    for (let index = SPARES - 1; index >= 0; index--)
      writeAtomically(this.#spare(index), Buffer.alloc(SPARE_BYTES));
  }
}
