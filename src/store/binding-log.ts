// The `key-bindings` file: the session that each idempotency key resolved to, for calls that
// addressed a session by name.
//
// Each line holds a hash of the owner, name and key, then the session id, then the steady time.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BINDING_MS } from '../protocol/defaults.js';
import { isSessionId } from '../protocol/names.js';
import { steadyNow } from '../system/clock.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { AppendFile, syncSoon } from './append-file.js';
import type { Layout } from './layout.js';

/** Matches a session's receipt limit, so that one busy session can't evict other sessions' keys. */
const MAX_PER_SESSION = 4096;
const MAX_BINDINGS = 65_536;

/** The log is compacted to the limits above after this many appends. */
const COMPACT_EVERY = 32_768;

interface KeyBinding {
  sessionId: string;
  at: number;
}

/** The newline comes first, so that a torn line does not corrupt the next one. */
function lineOf(hash: string, { sessionId, at }: KeyBinding): string {
  return `\n${hash} ${sessionId} ${at};`;
}

function isCurrent({ at }: KeyBinding): boolean {
  return at + BINDING_MS > steadyNow();
}

export class BindingLog {
  /** Oldest first. */
  #bindings = new Map<string, KeyBinding>();
  #file: AppendFile;
  #appended = 0;

  constructor({ home }: Pick<Layout, 'home'>) {
    const path = join(home, 'key-bindings');
    this.#file = new AppendFile(path, { exists: existsSync(path) });
    const lines = readIfPresent(path)?.toString().split('\n') ?? [];
    for (const line of lines) {
      const [, hash = '', sessionId = '', at] = /^(\S+) (\S+) (\d+);/.exec(line) ?? [];
      if (isSessionId(sessionId)) this.#remember(hash, { sessionId, at: Number(at) });
    }
    this.#prune();
    this.#appended = lines.length - this.#bindings.size;
  }

  get hashes(): Iterable<string> {
    return this.#bindings.keys();
  }

  get(hash: string): string | undefined {
    const binding = this.#bindings.get(hash);
    return binding && isCurrent(binding) ? binding.sessionId : undefined;
  }

  /** If the write throws, as on a full disk, the binding still holds in memory. */
  add(hash: string, sessionId: string): void {
    const binding = { sessionId, at: Math.floor(steadyNow()) };
    this.#remember(hash, binding);
    if (++this.#appended >= COMPACT_EVERY) this.#compact();
    else this.#file.writeAll(Buffer.from(lineOf(hash, binding)));
  }

  #remember(hash: string, binding: KeyBinding): void {
    this.#bindings.delete(hash);
    this.#bindings.set(hash, binding);
  }

  #prune(): void {
    const counts = new Map<string, number>();
    const newest = [...this.#bindings].reverse().filter(([, binding]) => {
      const count = (counts.get(binding.sessionId) ?? 0) + 1;
      counts.set(binding.sessionId, count);
      return count <= MAX_PER_SESSION && isCurrent(binding);
    });
    this.#bindings = new Map(newest.slice(0, MAX_BINDINGS).reverse());
  }

  #compact(): void {
    const { path } = this.#file;
    this.#appended = 0;
    this.#prune();
    this.#file.close();
    const lines = [...this.#bindings].map(([hash, binding]) => lineOf(hash, binding));
    writeAtomically(path, lines.join(''), { flush: true });
    syncSoon(path);
    this.#file = new AppendFile(path, { exists: true });
  }
}
