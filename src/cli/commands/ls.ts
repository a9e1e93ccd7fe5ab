// `holdfast ls`: lists sessions.
import { isFinished } from '../../protocol/lifecycle.js';
import type { SessionFacts } from '../../protocol/session.js';
import { activityOf } from '../conversation/agent-state.js';
import { table } from '../io/table.js';
import { collectPairs, parseWholeNumber } from '../options/option-values.js';
import { shortId } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';

const AGE_UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

function ageOf(time: number): string {
  const age = Date.now() - time;
  const [unit, ms] = AGE_UNITS.find(([, each]) => age >= each) ?? ['s', Infinity];
  return `${Math.floor(age / ms)}${unit}`;
}

function detailOf(facts: SessionFacts): string | number | undefined {
  if (facts.kind === 'agent')
    return facts.lifecycle === 'running' || facts.phase === 'failed'
      ? activityOf(facts)
      : undefined;
  return (
    facts.signal ??
    facts.exitCode ??
    (facts.activity.state === 'needs_input' ? 'needs input' : undefined)
  );
}

function stateOf(facts: SessionFacts): string {
  const { lifecycle, archived, reachable, lostReason } = facts;
  const detail =
    lostReason ?? (reachable || isFinished(lifecycle) ? detailOf(facts) : 'unreachable');
  return `${archived ? 'archived' : lifecycle}${detail === undefined ? '' : ` (${detail})`}`;
}

interface Options {
  running?: boolean;
  all?: boolean;
  label?: Record<string, string>;
  limit: number;
}

export const ls: CliCommand<Options> = {
  usage: 'ls',
  summary: 'list sessions, newest first',
  examples: ['holdfast ls', 'holdfast ls --running --label team=web --json'],
  configure(command) {
    command
      .option('-r, --running', 'show only running sessions')
      .option('-a, --all', 'include archived sessions')
      .option(
        '-l, --label <key=value>',
        'show only sessions with this label (repeatable)',
        collectPairs,
      )
      .option('--limit <n>', 'maximum number of sessions', parseWholeNumber, 1000);
  },
  async run(context, _, { running, all, label, limit }) {
    const sessions: SessionFacts[] = [];
    const client = await context.client();
    const filter = {
      lifecycle: running ? 'running' : undefined,
      archiveState: all ? 'all' : 'unarchived',
      labels: label,
      limit: Math.min(limit + 1, 1000),
    } as const;
    let page: string | undefined;
    let incomplete: boolean | undefined;
    do {
      const listed = await client.call('session.list', { ...filter, page });
      sessions.push(...listed.sessions);
      incomplete ||= listed.incomplete;
      page = listed.nextPage;
    } while (page !== undefined && sessions.length <= limit);
    if (incomplete)
      context.notify(
        'A node is not responding, so this list may be out of date. See "holdfast node ls".',
      );
    if (sessions.splice(limit).length > 0)
      context.notify(`Showing the newest ${limit} sessions. Raise --limit to see more.`);
    // The NODE column is left out on a single machine.
    const local = (await context.isLocal()) && new Set(sessions.map(({ node }) => node)).size < 2;
    const nodeColumn = (text: string): string[] => (local ? [] : [text]);
    const rows = sessions.map((session) => {
      const { sessionId, name = '-', createdAt, title, node } = session;
      const program =
        session.kind === 'agent' ? session.agentId : (session.command ?? session.shell ?? '');
      const shown = title === name ? program : title;
      return [
        shortId(sessionId),
        name,
        ...nodeColumn(node),
        stateOf(session),
        ageOf(createdAt),
        shown,
      ];
    });
    const header = ['ID', 'NAME', ...nodeColumn('NODE'), 'STATE', 'AGE', 'TITLE'];
    await context.print({ sessions, incomplete }, table([header, ...rows]));
  },
};
