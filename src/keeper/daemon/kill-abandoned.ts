// Ends a child whose session's directory was deleted. No supervisor can know of it any more.
import { setTimeout as sleep } from 'node:timers/promises';
import { identify, listProcesses, sendSignal } from '../../store/log-writer.js';
import { SessionProcesses } from '../session-processes.js';

const GRACE_MS = 3000;
const LOOK_MS = 200;

/** A process that the kernel holds can outlast any signal. */
const GIVE_UP_MS = 10_000;

/** `key` is a session's id, and for an agent the number of its run after a dot. */
export async function killAbandonedProcesses(key: string, pid: number): Promise<void> {
  const finder = new SessionProcesses(key.replace(/\..*/, ''), '.');
  const record = { child: identify(pid) };
  for (let waitedMs = 0; waitedMs < GIVE_UP_MS; waitedMs += LOOK_MS) {
    const pids = finder.find(await listProcesses(), record, waitedMs === 0);
    if (pids.length === 0) return;
    const signals = waitedMs === 0 ? ['SIGHUP', 'SIGTERM', 'SIGCONT'] : [];
    if (waitedMs >= GRACE_MS) signals.push('SIGKILL');
    for (const signal of signals) for (const each of pids) sendSignal(each, signal);
    await sleep(LOOK_MS);
  }
}
