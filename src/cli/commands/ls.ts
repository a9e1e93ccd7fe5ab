import type { SessionFacts } from '../../protocol/session.js';
import type { CliCommand } from '../command.js';
import { pair, wholeNumber } from '../option-values.js';
import { shortId } from '../resolve-session.js';
import { table } from '../table.js';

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
  if (facts.kind === 'agent') {
    if (facts.lifecycle !== 'running') return undefined;
    return facts.openActions > 0
      ? 'needs approval'
      : facts.activeTurnId
        ? 'working'
        : facts.phase === 'failed'
          ? 'turn failed'
          : 'idle';
  }
  return (
    facts.signal ??
    facts.exitCode ??
    (facts.activity.state === 'needs_input' ? 'needs input' : undefined)
  );
}

function stateOf(facts: SessionFacts): string {
  const { lifecycle, archived, reachable, lostReason } = facts;
  const detail = lostReason ?? (reachable ? detailOf(facts) : 'set aside');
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
      .option('-r, --running', 'only running sessions')
      .option('-a, --all', 'archived sessions too')
      .option('-l, --label <key=value>', 'only those with this label (repeatable)', pair)
      .option('--limit <n>', 'at most so many', wholeNumber, 1000);
  },
  async run(context, _, { running, all, label, limit }) {
    const sessions: SessionFacts[] = [];
    const listed = (await context.client()).list({
      lifecycle: running ? 'running' : undefined,
      archiveState: all ? 'all' : 'unarchived',
      labels: label,
      limit: Math.min(limit + 1, 1000),
    });
    for await (const session of listed) if (sessions.push(session) > limit) break;
    if (sessions.splice(limit).length > 0) context.say(`These are the newest ${limit} (--limit).`);
    const rows = sessions.map((session) => {
      const { sessionId, name = '-', createdAt, title } = session;
      const runs =
        session.kind === 'agent' ? session.agentId : (session.command ?? session.shell ?? '');
      const shown = title === name ? runs : title;
      return [shortId(sessionId), name, stateOf(session), ageOf(createdAt), shown];
    });
    await context.print({ sessions }, table([['ID', 'NAME', 'STATE', 'AGE', 'TITLE'], ...rows]));
  },
};
