// Append-only files, with a batched background fsync shortly after each write.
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

/** Data is promised to be durable within a second. The other half is left for the fsync itself. */
const SYNC_DELAY_MS = 500;

const SYNC_CONCURRENCY = 8;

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
  // Failures are ignored: retrying fsync recovers nothing, and the file may have been deleted.
  const syncPaths = async (): Promise<void> => {
    for (let path; (path = paths.pop());) {
      await Promise.allSettled([promisify(open)(path, 'r').then(syncAndClose)]);
    }
  };
  await Promise.allSettled([...files, ...Array.from({ length: SYNC_CONCURRENCY }, syncPaths)]);
}

/** Resolves once everything written so far is on disk. Sync rounds never overlap. */
export function syncNow(): Promise<unknown> {
  return (syncing = syncing.then(syncDirty));
}

function schedule(): void {
  timer ??= setTimeout(syncNow, SYNC_DELAY_MS).unref();
}

/** Schedules an fsync of a new file or directory, and of its parent directory. */
export function syncSoon(path: string): void {
  dirtyPaths.add(path).add(dirname(path));
  schedule();
}

/** The descriptor is open only from a write until the next sync, so an idle session holds none. */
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

  /** False if the file was deleted, truncated or restored externally since the last sync. */
  get intact(): boolean {
    if (this.#fd !== undefined || !this.#exists || this.#size === undefined) return true;
    return statSync(this.path, { throwIfNoEntry: false })?.size === this.#size;
  }

  /** Returns the number of bytes written, which may be short on a nearly full disk. */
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

  /** Closes the descriptor immediately. The next sync reopens the file, if it still exists. */
  close(): void {
    if (this.#fd === undefined) return;
    closeSync(this.#fd);
    this.#fd = undefined;
    dirtyFiles.delete(this);
    syncSoon(this.path);
  }

  /** Syncs and closes the descriptor. The next write reopens the file. */
  async release(): Promise<void> {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) await syncAndClose(fd);
  }

  #open(): number {
    if (this.#fd !== undefined) return this.#fd;
    // Without O_CREAT, a file that was deleted in the meantime is not recreated.
    const flags = constants.O_WRONLY | constants.O_APPEND | (this.#exists ? 0 : constants.O_CREAT);
    this.#fd = openSync(this.path, flags, 0o600);
    if (!this.#exists) dirtyPaths.add(dirname(this.path));
    this.#exists = true;
    dirtyFiles.add(this);
    schedule();
    return this.#fd;
  }
}
