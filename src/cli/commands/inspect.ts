// `holdfast inspect`: what a terminal is doing.
import type { CliCommand } from '../command.js';
import { monitorTable } from '../monitor-tables.js';
import { table } from '../table.js';

export const inspect: CliCommand = {
  usage: 'inspect <session>',
  summary: 'show what a session is doing, its last commands and its monitors',
  examples: ['holdfast inspect shell'],
  async run(context, [target]) {
    const inspected = await (await context.terminal(target)).call('terminal.inspect', {});
    const { foreground, commands, monitors, session } = inspected;
    const { activity, lease, lifecycle } = session;
    const doing = `${activity.state}${activity.secret ? ', a secret' : ''} (${activity.confidence})`;
    const facts = [
      ['State', lifecycle === 'running' ? doing : lifecycle],
      ['Foreground', foreground ? `${foreground.pid} ${foreground.command}` : '-'],
      ['Folder', foreground?.cwd ?? session.cwd],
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
