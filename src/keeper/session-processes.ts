// Finds a session's processes: by ancestry, by terminal session, and by `HOLDFAST_SESSION`.
import { isForeignKeeper } from '../store/keeper-home.js';
import type { ChildExit, ProcessRecord } from '../store/process-record.js';
import { inodeId } from '../system/files.js';
import { platform } from '../system/platform/index.js';
import { bootId } from '../system/process-identity.js';
import type { ProcessRow } from '../system/process-table.js';

/** Returns the highest `startTicks` that proves that a process started before the exit. */
function lastTicksBefore(exit: ChildExit | undefined): number {
  if (exit?.ticks === undefined) return -Infinity;
  const setBack = (exit.tickOffset ?? 0) - (platform.tickOffset() ?? 0);
  return exit.ticks - (setBack > platform.tickError ? setBack : 0);
}

type Grouped = Map<number | string | undefined, ProcessRow[]>;
type Index = Record<'pid' | 'parent' | 'session' | 'mark', Grouped>;

/** Sessions that close together share one table. Indexing it once keeps each lookup cheap. */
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
  /** Start times by pid. A process stays in the session even after its ancestors have exited. */
  readonly #previouslyFound = new Map<number, number>();

  /**
   * `home` is the state directory. A copy has the same session ids, but owns none of the processes.
   */
  constructor(
    private readonly sessionId: string,
    private readonly home: string,
  ) {}

  /**
   * Returns pids, parents first. Set `unreaped` if the keeper has not yet reaped the child, which
   * guarantees that the child's pid has not been reused.
   */
  find(table: ProcessRow[], { keeper, child, exit }: ProcessRecord, unreaped: boolean): number[] {
    if (keeper && isForeignKeeper(keeper, this.home)) return [];
    const index = indexOf(table);
    const rows = (field: keyof Index, value: number | string | undefined): ProcessRow[] =>
      index[field].get(value) ?? [];
    const homeId = inodeId(this.home);
    const isMarked = ({ mark, directory = homeId }: ProcessRow): boolean =>
      mark === this.sessionId && directory === homeId;
    const sameBoot = child?.boot === bootId();
    // No start time is recorded for a child that exited at once, or by version 0.1.0 on macOS.
    const hasStartTime = sameBoot && child.startTicks !== undefined;
    const isLeader = ({ pid, startTicks }: ProcessRow): boolean =>
      pid === child?.pid && (hasStartTime ? startTicks === child.startTicks : unreaped);
    const wasFoundBefore = ({ pid, startTicks }: ProcessRow): boolean =>
      this.#previouslyFound.get(pid) === startTicks;
    // The kernel does not reuse a pid while a Unix session with that id has members. So one member
    // that predates the leader's exit, or is known to be ours, proves that all members are ours.
    const isReused = !rows('pid', child?.pid).every(isLeader);
    const inSession = isReused ? [] : rows('session', child?.pid);
    const exitTicks = sameBoot && inSession.length > 0 ? lastTicksBefore(exit) : -Infinity;
    const provesOwnership = (row: ProcessRow): boolean =>
      isMarked(row) || isLeader(row) || wasFoundBefore(row) || row.startTicks <= exitTicks;
    const found = new Set([
      ...rows('pid', child?.pid).filter(isLeader),
      ...(inSession.some(provesOwnership) ? inSession : []),
      ...rows('mark', this.sessionId).filter(isMarked),
      ...[...this.#previouslyFound.keys()]
        .flatMap((pid) => rows('pid', pid))
        .filter(wasFoundBefore),
    ]);
    for (const row of found) {
      // A supervisor that was started from inside the session must not kill itself.
      if (row.pid === process.pid) found.delete(row);
      else for (const each of rows('parent', row.pid)) found.add(each);
    }
    for (const { pid, startTicks } of found) this.#previouslyFound.set(pid, startTicks);
    return [...found].map(({ pid }) => pid);
  }
}
