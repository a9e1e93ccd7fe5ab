// Appending to files, and getting them onto the disk soon after without waiting for it.
import {
  close,
  closeSync,
  constants,
  fsync,
  ftruncateSync,
  fstatSync,
  open,
  openSync,
  statSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';

/** Half of the promised second. The other half is the disk's. */
const SYNC_DELAY_MS = 500;

const PATHS_AT_ONCE = 8;

const dirtyFiles = new Set<AppendFile>();
const dirtyPaths = new Set<string>();
let timer: NodeJS.Timeout | undefined;
let syncing: Promise<unknown> = Promise.resolve();

async function syncAndClose(fd: number): Promise<void> {
  await promisify(fsync)(fd).finally(() => promisify(close)(fd));
}

async function syncDirty(): Promise<void> {
  clearTimeout(timer);
  timer = undefined;
  const files = [...dirtyFiles].map((file) => file.release());
  const paths = [...dirtyPaths];
  dirtyFiles.clear();
  dirtyPaths.clear();
  // A failed sync can't be retried to any effect, and the file may simply have been erased.
  const syncPaths = async (): Promise<void> => {
    for (let path; (path = paths.pop());) {
      await Promise.allSettled([promisify(open)(path, 'r').then(syncAndClose)]);
    }
  };
  await Promise.allSettled([...files, ...Array.from({ length: PATHS_AT_ONCE }, syncPaths)]);
}

/** Resolves once everything written so far is on the disk. Rounds never overlap. */
export function syncNow(): Promise<unknown> {
  return (syncing = syncing.then(syncDirty));
}

function schedule(): void {
  timer ??= setTimeout(syncNow, SYNC_DELAY_MS).unref();
}

/** For a file or directory that was just made: syncs it, and its entry in the directory above. */
export function syncSoon(path: string): void {
  dirtyPaths.add(path).add(dirname(path));
  schedule();
}

/** It holds a descriptor only from a write to the next sync, so an idle session holds none. */
export class AppendFile {
  #fd?: number;
  #exists: boolean;
  #size?: number;

  constructor(
    readonly path: string,
    { exists, size }: { exists: boolean; size?: number },
  ) {
    this.#exists = exists;
    this.#size = exists ? size : 0;
  }

  /** False if somebody has deleted, emptied or restored the file since the last sync. */
  get intact(): boolean {
    if (this.#fd !== undefined || !this.#exists || this.#size === undefined) return true;
    return statSync(this.path, { throwIfNoEntry: false })?.size === this.#size;
  }

  /** May write fewer bytes than given, as on a disk that is nearly full. */
  write(bytes: Uint8Array): number {
    const written = writeSync(this.#open(), bytes);
    if (this.#size !== undefined) this.#size += written;
    return written;
  }

  /** Appends all of `bytes`, or throws and leaves the file as it was. */
  writeAll(bytes: Uint8Array): void {
    let written = 0;
    try {
      while (written < bytes.length) written += this.write(bytes.subarray(written));
    } catch (error) {
      if (written > 0) ftruncateSync(this.#open(), fstatSync(this.#open()).size - written);
      if (this.#size !== undefined) this.#size -= written;
      throw error;
    }
  }

  /** Frees the descriptor at once. The next sync opens the file again, if it is still there. */
  close(): void {
    if (this.#fd === undefined) return;
    closeSync(this.#fd);
    this.#fd = undefined;
    dirtyFiles.delete(this);
    syncSoon(this.path);
  }

  async release(): Promise<void> {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) await syncAndClose(fd);
  }

  #open(): number {
    if (this.#fd !== undefined) return this.#fd;
    // A file that was erased in the meantime must not come back.
    const flags = constants.O_WRONLY | constants.O_APPEND | (this.#exists ? 0 : constants.O_CREAT);
    this.#fd = openSync(this.path, flags, 0o600);
    if (!this.#exists) dirtyPaths.add(dirname(this.path));
    this.#exists = true;
    dirtyFiles.add(this);
    schedule();
    return this.#fd;
  }
}
