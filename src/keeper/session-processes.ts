// Finds a session's processes: by ancestry, by terminal session, and by `HOLDFAST_SESSION`.
import { isForeignKeeper } from '../store/keeper-home.js';
import type { ChildExit, ProcessRecord } from '../store/process-record.js';
import { inodeId } from '../system/files.js';
import { platform } from '../system/platform/index.js';
import { bootId } from '../system/process-identity.js';
import type { ProcessRow } from '../system/process-table.js';

/** No process with a later `startTicks` is sure to have started before the exit. */
function lastTicksBefore(exit: ChildExit | undefined): number {
  if (exit?.ticks === undefined) return -Infinity;
  const setBack = (exit.tickOffset ?? 0) - (platform.tickOffset() ?? 0);
  return exit.ticks - (setBack > platform.tickError ? setBack : 0);
}

type Grouped = Map<number | string | undefined, ProcessRow[]>;
type Index = Record<'pid' | 'parent' | 'session' | 'mark', Grouped>;

/** Sessions that close together share a table, so each pays only for its own processes. */
const indexes = new WeakMap<ProcessRow[], Index>();

function indexOf(table: ProcessRow[]): Index {
  const by = (field: keyof Index): Grouped => {
    const groups: Grouped = new Map();
    for (const row of table) {
      if (!groups.get(row[field])?.push(row)) groups.set(row[field], [row]);
    }
    return groups;
  };
  const index = indexes.get(table) ?? {
    pid: by('pid'),
    parent: by('parent'),
    session: by('session'),
    mark: by('mark'),
  };
  indexes.set(table, index);
  return index;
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
    if (keeper && isForeignKeeper(keeper, this.home)) return [];
    const index = indexOf(table);
    const rows = (field: keyof Index, value: number | string | undefined): ProcessRow[] =>
      index[field].get(value) ?? [];
    const own = inodeId(this.home);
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
    const isReused = !rows('pid', child?.pid).every(isLeader);
    const inSession = isReused ? [] : rows('session', child?.pid);
    const exitTicks = sameBoot && inSession.length > 0 ? lastTicksBefore(exit) : -Infinity;
    const vouches = (row: ProcessRow): boolean =>
      isMarked(row) || isLeader(row) || isKnown(row) || row.startTicks <= exitTicks;
    const found = new Set([
      ...rows('pid', child?.pid).filter(isLeader),
      ...(inSession.some(vouches) ? inSession : []),
      ...rows('mark', this.sessionId).filter(isMarked),
      ...[...this.#known.keys()].flatMap((pid) => rows('pid', pid)).filter(isKnown),
    ]);
    for (const row of found) {
      // A supervisor that was started from inside the session spares itself.
      if (row.pid === process.pid) found.delete(row);
      else for (const each of rows('parent', row.pid)) found.add(each);
    }
    for (const { pid, startTicks } of found) this.#known.set(pid, startTicks);
    return [...found].map(({ pid }) => pid);
  }
}
