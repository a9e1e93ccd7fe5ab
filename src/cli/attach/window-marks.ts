// Remembers how much of each session's scrollback this terminal window has, from one command to the
// next. It is only a cache: without it, some scrollback is printed again.
import { createHash } from 'node:crypto';
import { fstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDirectory } from '../../config/load-settings.js';
import { writeAtomically } from '../../system/files.js';
import { platform } from '../../system/platform/index.js';
import { identify } from '../../system/process-identity.js';
import type { ScrollbackMark } from './scrollback.js';

const MAX_WINDOWS = 64;
const MAX_SESSIONS = 100;

/** A terminal's device is reused by later windows, so its session leader is part of its identity. */
function windowId(): string {
  const leader = identify(platform.sessionOf(process.pid) ?? process.ppid);
  const identity = JSON.stringify([fstatSync(1).rdev, leader]);
  return createHash('sha256').update(identity).digest('hex').slice(0, 32);
}

function isEntry(entry: unknown): entry is [string, ScrollbackMark] {
  const { count, anchor, screen } = Object(Array.isArray(entry) && entry[1]);
  return typeof count === 'number' && Array.isArray(anchor) && Array.isArray(screen);
}

export class WindowMarks {
  readonly #directory = join(cacheDirectory(), 'windows');
  readonly #path = join(this.#directory, windowId());
  #marks = new Map<string, ScrollbackMark>();

  load(): void {
    try {
      this.#marks = new Map(JSON.parse(readFileSync(this.#path, 'utf8')).filter(isEntry));
    } catch {
      // This window has not attached before, or its file is damaged.
    }
  }

  get(sessionId: string): ScrollbackMark | undefined {
    return this.#marks.get(sessionId);
  }

  set(sessionId: string, mark: ScrollbackMark): void {
    this.#marks.delete(sessionId);
    this.#marks.set(sessionId, mark);
    if (this.#marks.size > MAX_SESSIONS) this.#marks.delete(this.#marks.keys().next().value ?? '');
  }

  readonly save = (): void => {
    if (this.#marks.size === 0) return;
    try {
      mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
      writeAtomically(this.#path, JSON.stringify([...this.#marks]));
      const newestFirst = readdirSync(this.#directory)
        .map((name) => join(this.#directory, name))
        .map((path) => ({ path, at: statSync(path).mtimeMs }))
        .sort((a, b) => b.at - a.at);
      for (const { path } of newestFirst.slice(MAX_WINDOWS)) rmSync(path, { force: true });
    } catch {
      // The home directory is read-only or full, or another window is removing the same files.
    }
  };
}
