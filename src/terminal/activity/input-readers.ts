// Finds the processes that are waiting to read one of a session's inputs.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import type { ProcessStat } from '../../system/process-identity.js';
import { blockedOn, type Blocked } from './blocked-on.js';
import { threadsOf } from './job-probe.js';

/**
 * `hidden` are the processes whose system calls the kernel does not reveal. They may be waiting
 * too. `bytewise` are those of `waiting` that read one byte at a time, as a shell's `read` does.
 */
export async function inputReaders(
  keeper: Pick<KeeperLink, 'request'>,
  processes: ProcessStat[],
  inputs: string[],
): Promise<{ waiting: number[]; bytewise: number[]; hidden: number[] }> {
  const threads = threadsOf(processes);
  const blocked = await blockedOn(
    threads,
    inputs,
    async (peeks) => (await keeper.request({ type: 'peek', peeks })).peeked?.contents ?? [],
  );
  const pids = (...kinds: (Blocked | undefined)[]): number[] => [
    ...new Set(threads.filter((_, at) => kinds.includes(blocked[at])).map(({ pid }) => pid)),
  ];
  return {
    waiting: pids('reads', 'reads_byte', 'watches'),
    bytewise: pids('reads_byte'),
    hidden: pids('hidden'),
  };
}
