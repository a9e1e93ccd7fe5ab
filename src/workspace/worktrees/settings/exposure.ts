// Records when agents and sandboxes have worked in each directory. They may have created or
// reconfigured any repository under that directory, unless it was created after they ended.
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { syncSoon } from '../../../store/append-file.js';
import { readDirectoryIfPresent, readIfPresent, writeAtomically } from '../../../system/files.js';
import { hashOf } from '../../../system/hash.js';
import { pathPrefixes } from '../../../system/paths.js';
import type { WorkspaceHost } from '../../host.js';

/** A period's end is recorded up to this late, which errs on the side of distrust. */
const POLL_MS = 1000;
/** Beyond this many periods, the oldest two are merged. */
const PERIODS_KEPT = 32;

/** The field names are a stored format. */
interface ExposureRecord {
  owner: string;
  /** The directory. */
  folder: string;
  /** Oldest first. The last period has no end while a session is working in the directory. */
  periods: { from: number; to?: number }[];
}

type ExposureHost = Pick<WorkspaceHost, 'layout' | 'log' | 'disk' | 'sessionsIn' | 'isUnfinished'>;

export class ExposureLog {
  /**
   * The directories with an open period, keyed by record path, with the sessions that keep each
   * open.
   */
  readonly #open = new Map<string, { exposed: ExposureRecord; sessions: Set<string> }>();
  #timer?: NodeJS.Timeout;

  constructor(private readonly host: ExposureHost) {}

  /**
   * Resumes watching the periods that were open at shutdown. Call it once the node's sessions are
   * known.
   */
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
        // The record is damaged. `#read` treats it as a period with no start and no end.
        continue;
      }
      if (exposed.periods.at(-1)?.to === undefined && !this.#open.has(path))
        this.#watch(path, exposed);
    }
  }

  isOpen(owner: string, directory: string): boolean {
    return this.#open.has(this.#pathOf(owner, directory));
  }

  /** Records that a session is about to work in the directory. */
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

  /**
   * Returns the earliest time at which an agent or a sandbox could write to the repository, or
   * `Infinity`.
   */
  firstExposure(owner: string, top: string, commonDir: string): number {
    const { birthtimeMs, ctimeMs } = statSync(commonDir);
    // If the file system has no birth time, Node may return the change time instead.
    const createdAt = birthtimeMs === ctimeMs ? 0 : birthtimeMs;
    const starts = ['/', ...pathPrefixes(top), ...pathPrefixes(commonDir)]
      .flatMap((directory) => this.#read(owner, directory).periods)
      .flatMap(({ from, to = Infinity }) => (to < createdAt ? [] : from));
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
        this.host.log.warn(
          { err: error },
          "failed to record the end of an agent's access to a directory",
        );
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
      // The record is damaged, so assume that an agent has always had access.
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
