// Kills the processes of a child whose session directory was deleted. No supervisor can find them.
import { setTimeout as sleep } from 'node:timers/promises';
import { identify, sendSignal } from '../../system/process-identity.js';
import { listProcesses } from '../../system/process-table.js';
import { SessionProcesses } from '../session-processes.js';

const GRACE_MS = 3000;
const POLL_MS = 200;

/** A process in uninterruptible sleep can survive any signal. */
const TIMEOUT_MS = 10_000;

/** `key` is the session id. For an agent it is followed by a dot and the run number. */
export async function killAbandonedProcesses(key: string, pid: number): Promise<void> {
  const finder = new SessionProcesses(key.replace(/\..*/, ''), '.');
  const record = { child: identify(pid) };
  for (let waitedMs = 0; waitedMs < TIMEOUT_MS; waitedMs += POLL_MS) {
    const pids = finder.find(await listProcesses(), record, waitedMs === 0);
    if (pids.length === 0) return;
    const signals = waitedMs === 0 ? ['SIGHUP', 'SIGTERM', 'SIGCONT'] : [];
    if (waitedMs >= GRACE_MS) signals.push('SIGKILL');
    for (const signal of signals) for (const each of pids) sendSignal(each, signal);
    await sleep(POLL_MS);
  }
}
