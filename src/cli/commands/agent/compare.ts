// `holdfast agent compare`: shows the results of agents that were given the same task.
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { Client } from '../../../client/client.js';
import { comparisonOf } from '../../../client/comparison.js';
import { describeUsage } from '../../../client/conversation-text.js';
import type { Result } from '../../../protocol/methods.js';
import type { AgentFacts } from '../../../protocol/session.js';
import { activityOf } from '../../conversation/agent-state.js';
import { formatDuration } from '../../io/session-text.js';
import { table } from '../../io/table.js';
import { nameOf } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';

interface Entry {
  session: AgentFacts;
  /** Absent once the worktree is gone. */
  work?: { workedMs: number; fileCount: number; additions: number; deletions: number };
}

async function entryOf(client: Client, session: AgentFacts): Promise<Entry> {
  const worktree = client.worktree(session);
  const { worktrees } = await client.call('worktree.list', { workspaceId: worktree.workspaceId });
  if (!worktrees.some(({ id, state }) => id === worktree.worktreeId && state === 'ready'))
    return { session };
  const { workedMs } = await worktree.call('worktree.review');
  const work = { workedMs, fileCount: 0, additions: 0, deletions: 0 };
  for (let offset: number | undefined = 0; offset !== undefined;) {
    const page: Result<'worktree.diff'> = await worktree.call('worktree.diff', {
      format: 'stat',
      offset,
    });
    for (const { additions = 0, deletions = 0 } of page.files) {
      work.additions += additions;
      work.deletions += deletions;
    }
    [work.fileCount, offset] = [page.fileCount, page.nextOffset];
  }
  return { session, work };
}

function rowOf({ session, work }: Entry): string[] {
  const { activeTurnId, phase, usage } = session;
  const state = work ? (activeTurnId ? activityOf(session) : phase) : 'removed';
  const changes = work
    ? [String(work.fileCount), `+${work.additions} -${work.deletions}`]
    : ['', ''];
  return [
    nameOf(session),
    state,
    ...changes,
    work ? formatDuration(work.workedMs) : '',
    describeUsage(usage),
  ];
}

export async function printComparison(context: Context, { facts }: AgentHandle): Promise<void> {
  const comparisonId = comparisonOf(facts);
  if (!comparisonId)
    throw new Error(
      `${nameOf(facts)} is not part of a comparison. Start one with "holdfast agent run claude,codex --worktree".`,
    );
  const client = await context.client();
  const sessions = await client.comparison(comparisonId);
  const agents = await Promise.all(sessions.map((session) => entryOf(client, session)));
  const heading = ['NAME', 'STATE', 'FILES', 'LINES', 'TIME', 'USED'];
  await context.print({ comparisonId, agents }, table([heading, ...agents.map(rowOf)]));
}

export const agentCompare: CliCommand = {
  usage: 'agent compare <session>',
  summary: 'show the changes, time and cost of agents that got the same task',
  details:
    'Name any of the sessions that "agent run" started together. The console shows their diffs side by side.',
  purpose: 'read',
  examples: ['holdfast agent compare fix-claude'],
  run: async (context, [target]) => printComparison(context, await context.agent(target)),
};
