// Caches a patch while its pages are being read, so that git runs once for all of them.
import type { Result } from '../../protocol/methods.js';

const MAX_BYTES = 128 << 20;
const IDLE_MS = 60_000;

export interface Patch extends Pick<
  Result<'worktree.diff'>,
  'revision' | 'truncated' | 'files' | 'baseCommit'
> {
  bytes: Buffer;
}

/** The approximate size of one entry in `files`. */
const ENTRY_BYTES = 256;

function sizeOf({ bytes, files }: Patch): number {
  return bytes.length + files.length * ENTRY_BYTES;
}

export class PatchCache {
  /** Least recently used first. */
  readonly #entries = new Map<string, { key: string; patch: Patch; timer: NodeJS.Timeout }>();
  #bytes = 0;

  constructor(private readonly maxBytes = MAX_BYTES) {}

  /** Without a revision, returns the most recently used patch for the key. */
  find(key: string, revision?: string): Patch | undefined {
    if (revision !== undefined) return this.#entries.get(`${revision} ${key}`)?.patch;
    return [...this.#entries.values()].findLast((each) => each.key === key)?.patch;
  }

  put(key: string, patch: Patch): void {
    this.delete(key, patch);
    const timer = setTimeout(() => this.delete(key, patch), IDLE_MS).unref();
    this.#entries.set(`${patch.revision} ${key}`, { key, patch, timer });
    this.#bytes += sizeOf(patch);
    for (const oldest of this.#entries.values()) {
      if (this.#bytes <= this.maxBytes || this.#entries.size === 1) break;
      this.delete(oldest.key, oldest.patch);
    }
  }

  delete(key: string, { revision }: Patch): void {
    const entry = this.#entries.get(`${revision} ${key}`);
    if (!entry) return;
    clearTimeout(entry.timer);
    this.#entries.delete(`${revision} ${key}`);
    this.#bytes -= sizeOf(entry.patch);
  }
}
