// When agents and sandboxes have worked in each directory. A repository under that directory may be of
// their making, or have their settings, unless it was made after they had ended.
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { syncSoon } from '../../../store/append-file.js';
import { readDirectoryIfPresent, readIfPresent, writeAtomically } from '../../../system/files.js';
import { hashOf } from '../../../system/hash.js';
import { pathPrefixes } from '../../../system/paths.js';
import type { WorkspaceHost } from '../../host.js';

/** The end of a period is noted this much later at most, which only errs towards distrust. */
const POLL_MS = 1000;
/** The oldest two are joined. */
const PERIODS_KEPT = 32;

/** These names are a stored format. */
interface ExposureRecord {
  owner: string;
  /** The directory. The name is stored. */
  folder: string;
  /** Oldest first. The last has no end while a session works there. */
  periods: { from: number; to?: number }[];
}

export class ExposureLog {
  /** By its file: each directory whose last period is open, with the sessions that keep it so. */
  readonly #open = new Map<string, { exposed: ExposureRecord; sessions: Set<string> }>();
  #timer?: NodeJS.Timeout;

  constructor(private readonly host: WorkspaceHost) {}

  /** To be called once the node's sessions are known. */
  recover(): void {
    const { layout } = this.host;
    for (const name of readDirectoryIfPresent(layout.trust).filter((each) =>
      each.endsWith('.exposed'),
    )) {
      const path = `${layout.trust}/${name}`;
      let exposed: ExposureRecord;
      try {
        exposed = JSON.parse(readFileSync(path, 'utf8'));
      } catch {
        // `#read` takes it for a period without a start or an end.
        continue;
      }
      if (exposed.periods.at(-1)?.to === undefined && !this.#open.has(path))
        this.#watch(path, exposed);
    }
  }

  isOpen(owner: string, directory: string): boolean {
    return this.#open.has(this.#pathOf(owner, directory));
  }

  enter(owner: string, directory: string, sessionId: string): void {
    const path = this.#pathOf(owner, directory);
    if (!this.#open.has(path)) {
      const exposed = this.#read(owner, directory);
      const { periods } = exposed;
      const wasOpen = periods.length > 0 && periods.at(-1)?.to === undefined;
      if (!wasOpen) periods.push({ from: Date.now() });
      if (periods.length > PERIODS_KEPT)
        periods.splice(0, 2, { from: periods[0]?.from ?? 0, to: periods[1]?.to });
      this.#store(path, exposed);
      this.#watch(path, exposed, wasOpen);
    }
    this.#open.get(path)?.sessions.add(sessionId);
  }

  /** When the first of them could write in the repository. Or `Infinity`. */
  firstExposure(owner: string, top: string, commonDir: string): number {
    const { birthtimeMs, ctimeMs } = statSync(commonDir);
    // Where the file system keeps no time of birth, Node may give that of the last change.
    const madeAt = birthtimeMs === ctimeMs ? 0 : birthtimeMs;
    const starts = ['/', ...pathPrefixes(top), ...pathPrefixes(commonDir)]
      .flatMap((directory) => this.#read(owner, directory).periods)
      .flatMap(({ from, to = Infinity }) => (to < madeAt ? [] : from));
    return Math.min(...starts);
  }

  #watch(path: string, exposed: ExposureRecord, adopt = true): void {
    const earlier = adopt ? this.host.sessionsIn(exposed.owner, exposed.folder) : [];
    this.#open.set(path, { exposed, sessions: new Set(earlier) });
    this.#timer ??= setInterval(() => this.#reconcile(), POLL_MS).unref();
  }

  #reconcile(): void {
    for (const [path, { exposed, sessions }] of this.#open) {
      for (const sessionId of sessions) {
        if (this.host.isUnfinished(sessionId)) break;
        sessions.delete(sessionId);
      }
      if (sessions.size > 0) continue;
      this.#open.delete(path);
      const periods = exposed.periods.map(({ from, to = Date.now() }) => ({ from, to }));
      try {
        this.#store(path, { ...exposed, periods });
      } catch (error) {
        this.host.log.warn({ err: error }, "the end of an agent's work could not be noted");
      }
    }
    if (this.#open.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #read(owner: string, directory: string): ExposureRecord {
    const stored = readIfPresent(this.#pathOf(owner, directory));
    try {
      return stored ? JSON.parse(stored.toString()) : { owner, folder: directory, periods: [] };
    } catch {
      // It is damaged, so an agent may have been there at any time.
      return { owner, folder: directory, periods: [{ from: 0 }] };
    }
  }

  #store(path: string, exposed: ExposureRecord): void {
    mkdirSync(this.host.layout.trust, { recursive: true, mode: 0o700 });
    this.host.disk.writeUsingReserve(() => writeAtomically(path, JSON.stringify(exposed)));
    syncSoon(path);
  }

  #pathOf(owner: string, directory: string): string {
    return `${this.host.layout.trust}/${owner}.${hashOf(directory)}.exposed`;
  }
}
