// Finds a session's processes: by ancestry, by terminal session, and by `HOLDFAST_SESSION`.
import { isForeign } from '../store/keeper-home.js';
import type { ChildExit, ProcessRecord } from '../store/process-record.js';
import { directoryId } from '../system/files.js';
import { platform } from '../system/platform/index.js';
import { bootId } from '../system/process-identity.js';
import type { ProcessRow } from '../system/process-table.js';

/** No process with a later `startTicks` is sure to have started before the exit. */
function lastTicksBefore(exit: ChildExit | undefined): number {
  if (exit?.ticks === undefined) return -Infinity;
  const setBack = (exit.tickOffset ?? 0) - (platform.tickOffset() ?? 0);
  return exit.ticks - (setBack > platform.tickError ? setBack : 0);
}

export class SessionProcesses {
  /** Those found before, with their start times, since their ancestors may have gone since. */
  readonly #known = new Map<number, number>();

  /** `home` is the state directory. A copy of it names the same sessions, but owns none of their processes. */
  constructor(
    private readonly sessionId: string,
    private readonly home: string,
  ) {}

  /** `unreaped` is a keeper's word that its child's pid is still that child's. Parents come first. */
  find(table: ProcessRow[], { keeper, child, exit }: ProcessRecord, unreaped: boolean): number[] {
    if (keeper && isForeign(keeper, this.home)) return [];
    const own = directoryId(this.home);
    const isMarked = ({ mark, directory = own }: ProcessRow): boolean =>
      mark === this.sessionId && directory === own;
    const sameBoot = child?.boot === bootId();
    // A child that ended at once has no start time, nor has one that version 0.1.0 started on macOS.
    const isTimed = sameBoot && child.startTicks !== undefined;
    const isLeader = ({ pid, startTicks }: ProcessRow): boolean =>
      pid === child?.pid && (isTimed ? startTicks === child.startTicks : unreaped);
    const isKnown = ({ pid, startTicks }: ProcessRow): boolean =>
      this.#known.get(pid) === startTicks;
    // A pid is not reused while any process is in the session of that number. So one that was in
    // it before the leader's exit, or is known to be ours, vouches for all that are in it now.
    const isReused = table.some((row) => row.pid === child?.pid && !isLeader(row));
    const inSession = isReused ? [] : table.filter(({ session }) => session === child?.pid);
    const exitTicks = sameBoot && inSession.length > 0 ? lastTicksBefore(exit) : -Infinity;
    const vouches = (row: ProcessRow): boolean =>
      isMarked(row) || isLeader(row) || isKnown(row) || row.startTicks <= exitTicks;
    const found = new Set([
      ...table.filter(isLeader),
      ...(inSession.some(vouches) ? inSession : []),
      ...table.filter((row) => isMarked(row) || isKnown(row)),
    ]);
    const children = new Map<number, ProcessRow[]>();
    for (const row of table) {
      if (!children.get(row.parent)?.push(row)) children.set(row.parent, [row]);
    }
    for (const row of found) {
      // A supervisor that was started from inside the session spares itself.
      if (row.pid === process.pid) found.delete(row);
      else for (const each of children.get(row.pid) ?? []) found.add(each);
    }
    for (const { pid, startTicks } of found) this.#known.set(pid, startTicks);
    return [...found].map(({ pid }) => pid);
  }
}
