// Which session each idempotency key meant, for the calls that gave a name. A stored format.
//
// One line for each: the hash of the owner, the name and the key; the session's id; the steady time.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BINDING_MS } from '../protocol/defaults.js';
import { isSessionId } from '../protocol/names.js';
import { steadyNow } from '../system/clock.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { AppendFile, syncSoon } from './append-file.js';
import type { Layout } from './layout.js';

/** As many as a session keeps receipts for, so that one session's writes displace no other's keys. */
const KEPT_PER_SESSION = 4096;
const KEPT = 65_536;

/** The log is cut down to the above when it has grown by so many. */
const COMPACT_EVERY = 32_768;

interface Bound {
  sessionId: string;
  at: number;
}

/** The newline comes first, so that a torn line does not spoil the next. */
function lineOf(hash: string, { sessionId, at }: Bound): string {
  return `\n${hash} ${sessionId} ${at};`;
}

function isCurrent({ at }: Bound): boolean {
  return at + BINDING_MS > steadyNow();
}

export class BindingLog {
  /** Oldest first. */
  #bound = new Map<string, Bound>();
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
    this.#appended = lines.length - this.#bound.size;
  }

  get hashes(): Iterable<string> {
    return this.#bound.keys();
  }

  get(hash: string): string | undefined {
    const bound = this.#bound.get(hash);
    return bound && isCurrent(bound) ? bound.sessionId : undefined;
  }

  /** If it throws, as on a full disk, the binding still holds until the supervisor ends. */
  add(hash: string, sessionId: string): void {
    const bound = { sessionId, at: Math.floor(steadyNow()) };
    this.#remember(hash, bound);
    if (++this.#appended >= COMPACT_EVERY) this.#compact();
    else this.#file.writeAll(Buffer.from(lineOf(hash, bound)));
  }

  #remember(hash: string, bound: Bound): void {
    this.#bound.delete(hash);
    this.#bound.set(hash, bound);
  }

  #prune(): void {
    const counts = new Map<string, number>();
    const newest = [...this.#bound].reverse().filter(([, bound]) => {
      const count = (counts.get(bound.sessionId) ?? 0) + 1;
      counts.set(bound.sessionId, count);
      return count <= KEPT_PER_SESSION && isCurrent(bound);
    });
    this.#bound = new Map(newest.slice(0, KEPT).reverse());
  }

  #compact(): void {
    const { path } = this.#file;
    this.#appended = 0;
    this.#prune();
    this.#file.close();
    const lines = [...this.#bound].map(([hash, bound]) => lineOf(hash, bound));
    writeAtomically(path, lines.join(''), { flush: true });
    syncSoon(path);
    this.#file = new AppendFile(path, { exists: true });
  }
}
