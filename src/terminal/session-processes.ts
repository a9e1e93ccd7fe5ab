// Finds a session's processes: by ancestry, by terminal session, and by `HOLDFAST_SESSION`.
import type { ProcessRecord } from '../store/process-record.js';
import { bootId } from '../system/process-identity.js';
import type { ProcessRow } from '../system/process-table.js';

export class SessionProcesses {
  /** Those found before, with their start times, since their ancestors may have gone since. */
  readonly #known = new Map<number, number | undefined>();

  constructor(private readonly sessionId: string) {}

  /** `unreaped` is a keeper's word that its child's pid is still that child's. Parents come first. */
  find(table: ProcessRow[], { child, exit }: ProcessRecord, unreaped: boolean): number[] {
    const sameBoot = child?.startTicks !== undefined && child.boot === bootId();
    const isLeader = ({ pid, startTicks }: ProcessRow): boolean =>
      pid === child?.pid && (sameBoot ? startTicks === child.startTicks : unreaped);
    const isKnown = ({ pid, startTicks }: ProcessRow): boolean =>
      startTicks !== undefined && this.#known.get(pid) === startTicks;
    // A pid is not reused while any process is in the session of that number. So one that was in
    // it before the leader's exit, or is known to be ours, vouches for all that are in it now.
    const inSession = sameBoot ? table.filter(({ session }) => session === child.pid) : [];
    const vouches = (row: ProcessRow): boolean =>
      row.mark === this.sessionId ||
      isLeader(row) ||
      isKnown(row) ||
      (row.startTicks ?? Infinity) <= (exit?.ticks ?? -1);
    const found = new Set([
      ...table.filter(isLeader),
      ...(inSession.some(vouches) ? inSession : []),
      ...table.filter((row) => row.mark === this.sessionId || isKnown(row)),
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
