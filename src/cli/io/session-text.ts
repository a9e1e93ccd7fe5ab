// Describes a session in a few words, for lists. Each result is one line that is safe to print.
import { isFinished } from '../../protocol/lifecycle.js';
import type { SessionFacts } from '../../protocol/session.js';
import { activityOf } from '../conversation/agent-state.js';
import { printable } from './printable.js';

const AGE_UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

/** In the largest unit that fits, rounded down. */
export function formatDuration(durationMs: number): string {
  const [unit, ms] = AGE_UNITS.find(([, each]) => durationMs >= each) ?? ['s', Infinity];
  return `${Math.floor(durationMs / ms)}${unit}`;
}

export function ageOf(time: number): string {
  return formatDuration(Math.max(0, Date.now() - time));
}

function rawDetailOf(facts: SessionFacts): string | undefined {
  if (facts.lostReason) return facts.lostReason;
  if (!facts.reachable && !isFinished(facts.lifecycle)) return 'unreachable';
  if (facts.kind === 'agent')
    return facts.lifecycle === 'running' || facts.phase === 'failed'
      ? activityOf(facts)
      : undefined;
  const result = facts.signal ?? facts.exitCode;
  if (result !== undefined) return String(result);
  if (facts.agent) return `${facts.agent.agentId} ${facts.agent.state}`;
  return facts.activity.state === 'needs_input' ? 'needs input' : undefined;
}

/** What there is to say besides the lifecycle, such as an exit code or `needs input`. */
export function detailOf(facts: SessionFacts): string | undefined {
  const detail = rawDetailOf(facts);
  return detail && printable(detail);
}

export function stateOf(facts: SessionFacts): string {
  const detail = detailOf(facts);
  return `${facts.archived ? 'archived' : facts.lifecycle}${detail ? ` (${detail})` : ''}`;
}

/** Yellow needs a person, red has failed, green is running, and gray has finished. */
export function stateColour(facts: SessionFacts): 'yellow' | 'red' | 'green' | 'gray' {
  const finished = isFinished(facts.lifecycle);
  if (facts.archived) return 'gray';
  if (facts.lostReason || !(facts.reachable || finished)) return 'red';
  if (facts.kind === 'agent') {
    if (finished) return 'gray';
    if (facts.openActions > 0) return 'yellow';
    return facts.phase === 'failed' ? 'red' : 'green';
  }
  if (finished) return (facts.signal ?? facts.exitCode) && !facts.endedByClose ? 'red' : 'gray';
  return facts.activity.state === 'needs_input' ? 'yellow' : 'green';
}

/** Pass `home` only for a session on this machine, where `~` means the same to both. */
export function directoryOf({ currentDirectory, cwd }: SessionFacts, home?: string): string {
  const path = currentDirectory ?? cwd;
  const isInHome = home && home !== '/' && `${path}/`.startsWith(`${home}/`);
  return printable(isInHome ? `~${path.slice(home.length)}` : path);
}

/** If no command is running, returns the name of the shell, the program or the agent. */
export function commandOf(facts: SessionFacts): string {
  const { currentCommand } = facts;
  if (facts.kind === 'agent')
    return printable(currentCommand ? `${facts.agentId}: ${currentCommand}` : facts.agentId);
  return printable(currentCommand ?? facts.command ?? facts.shell?.replace(/.*\//s, '') ?? '');
}

/** Returns `undefined` for a default title, which only repeats the name or the program. */
export function ownTitleOf(facts: SessionFacts): string | undefined {
  const { title, name } = facts;
  const programs = facts.kind === 'agent' ? [facts.agentId] : [facts.command, facts.shell];
  return ['', name, ...programs].includes(title) ? undefined : printable(title);
}
