// Which processes wait to read one of a session's inputs, by the kernel's word.
import type { ProcessStat } from '../../system/process-identity.js';
import { blockedOn, type Blocked } from './blocked-on.js';
import { threadsOf } from './job-probe.js';
import type { TerminalSession } from '../terminal-session.js';

/** `hidden` are those of which the kernel won't say, and which may be waiting too. */
export async function inputReaders(
  { link }: TerminalSession,
  processes: ProcessStat[],
  inputs: string[],
): Promise<{ waiting: number[]; hidden: number[] }> {
  const threads = threadsOf(processes);
  const blocked = await blockedOn(
    threads,
    inputs,
    async (peeks) => (await link.request({ type: 'peek', peeks })).peeked?.contents ?? [],
  );
  const pids = (...kinds: (Blocked | undefined)[]): number[] => [
    ...new Set(threads.filter((_, at) => kinds.includes(blocked[at])).map(({ pid }) => pid)),
  ];
  return { waiting: pids('reads', 'reads_byte', 'watches'), hidden: pids('hidden') };
}
