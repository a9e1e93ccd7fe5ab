// Queries on the machine's process table.
import { platform, type ProcessRow } from './platform/index.js';
import { coalesceCalls } from './coalesce.js';

export type { ProcessRow };

/**
 * Lists live processes, from a scan that starts after this call. Concurrent callers share a scan.
 */
export const listProcesses: () => Promise<ProcessRow[]> = coalesceCalls(() => platform.list());

/** The process group in the foreground of `pid`'s terminal, if it has one. */
export function foregroundGroup(pid: number): number | undefined {
  const group = platform.stat(pid, { fresh: true })?.foreground;
  return group !== undefined && group > 1 ? group : undefined;
}
