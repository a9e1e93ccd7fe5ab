// `holdfast inspect`: shows what a terminal or an agent is doing.
import type { AgentFacts } from '../../protocol/session.js';
import { progressRows, todoBlock } from '../conversation/agent-state.js';
import { monitorTable } from '../io/monitor-tables.js';
import { table } from '../io/table.js';
import { terminalOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';

function describeAgent(facts: AgentFacts): string {
  const rows = [['Agent', facts.agentId], ...progressRows(facts), ['Directory', facts.cwd]];
  return [table(rows), todoBlock(facts)].filter(Boolean).join('\n\n');
}

export const inspect: CliCommand = {
  usage: 'inspect <session>',
  summary: 'show what a session is doing',
  purpose: 'read',
  details:
    'For a terminal, also lists recent commands and monitors. For an agent, shows token usage and the to-do list.',
  examples: ['holdfast inspect shell'],
  async run(context, [target]) {
    const handle = await context.session(target);
    if (handle.facts.kind === 'agent')
      return context.print({ session: handle.facts }, describeAgent(handle.facts));
    const inspected = await terminalOf(handle).call('terminal.inspect', {});
    const { foreground, commands, monitors, session } = inspected;
    const { activity, lease, lifecycle, lostReason, signal, exitCode } = session;
    const result = lostReason ?? signal ?? exitCode;
    const state = `${activity.state}${activity.secret ? ', a secret' : ''} (${activity.confidence})`;
    const facts = [
      [
        'State',
        lifecycle === 'running'
          ? state
          : `${lifecycle}${result === undefined ? '' : ` (${result})`}`,
      ],
      ['Foreground', foreground ? `${foreground.pid} ${foreground.command}` : '-'],
      ['Directory', foreground?.cwd ?? session.cwd],
      ['Lease', lease ? `${lease.caller.kind}:${lease.caller.id}` : '-'],
    ];
    const history = commands.map(({ commandId, status, exitCode, durationMs, command }) => [
      ...[commandId, String(exitCode ?? status)],
      ...[`${(durationMs / 1000).toFixed(1)}s`, command],
    ]);
    const parts = [
      table(facts),
      history.length > 0 && table([['ID', 'STATUS', 'TIME', 'COMMAND'], ...history]),
      monitors.length > 0 && monitorTable(monitors),
    ];
    await context.print(inspected, parts.filter(Boolean).join('\n\n'));
  },
};
