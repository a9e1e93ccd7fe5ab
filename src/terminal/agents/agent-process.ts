// Finds an agent's interface among the processes of a terminal's foreground job.
import { platform } from '../../system/platform/index.js';
import { readArguments, readStat, type ProcessStat } from '../../system/process-identity.js';
import { descriptorTarget } from '../activity/blocked-on.js';
import type { AgentCatalog } from './agent-rules.js';

/** One launch of an agent. These field names are stored. */
export interface AgentProcess {
  agentId: string;
  pid: number;
  startTicks: number;
}

/** An editor may run an agent on pipes, or on a terminal of its own. */
function drawsOn(pid: number, terminals: string[]): boolean {
  const target = platform.hasProc ? descriptorTarget(pid, 1) : '';
  return target === '' || terminals.includes(target);
}

/** The oldest agent decides, because the younger ones are its own processes or its tools. */
export function findAgent(
  catalog: AgentCatalog,
  job: ProcessStat[],
  terminals: string[],
): AgentProcess | undefined {
  const candidates = job
    .filter(({ name, state }) => state !== 'T' && catalog.mayBeAgent(name))
    .sort((a, b) => a.startTicks - b.startTicks);
  for (const { pid, startTicks } of candidates) {
    const found = catalog.identify(readArguments(pid) ?? []);
    if (found?.isBatch) return undefined;
    if (found && drawsOn(pid, terminals)) return { agentId: found.rules.agentId, pid, startTicks };
  }
  return undefined;
}

/** The launch is alive and not suspended, and its terminal has not gone back to the shell. */
export function isInForeground({ pid, startTicks }: AgentProcess): boolean {
  const stat = readStat(pid);
  if (!stat || stat.startTicks !== startTicks || stat.zombie || stat.state === 'T') return false;
  // An agent may hand the terminal to an editor or a tool, so only its parent's group counts.
  return stat.foreground === stat.group || stat.foreground !== readStat(stat.parent)?.group;
}
