// `holdfast ls`: lists sessions.
import { homedir } from 'node:os';
import { Option } from 'commander';
import type { SessionFacts } from '../../protocol/session.js';
import { paintFor } from '../conversation/styles.js';
import { sessionTable } from '../io/session-table.js';
import { outputWidth } from '../io/table.js';
import { collectPairs, parseWholeNumber } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';

interface Options {
  running?: boolean;
  all?: boolean;
  label?: Record<string, string>;
  limit: number;
  quiet?: boolean;
}

export const ls: CliCommand<Options> = {
  usage: 'ls',
  summary: 'list sessions, newest first',
  details:
    'Shows the directory that each session is in now, and the command that it is running. On a terminal the table is fitted to the window, and in colour unless NO_COLOR is set.',
  examples: [
    'holdfast ls',
    'holdfast ls -q --running',
    'holdfast ls --running --label team=web --json',
  ],
  configure(command) {
    command
      .option('-r, --running', 'show only running sessions')
      .option('-a, --all', 'include archived sessions')
      .option(
        '-l, --label <key=value>',
        'show only sessions with this label (repeatable)',
        collectPairs,
      )
      .option('--limit <n>', 'maximum number of sessions', parseWholeNumber, 1000)
      .addOption(
        new Option('-q, --quiet', 'print only the ids, one on each line').conflicts('json'),
      );
  },
  async run(context, _, { running, all, label, limit, quiet }) {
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
    if (quiet) {
      const ids = sessions.map(({ sessionId }) => sessionId);
      return context.print({ sessions, incomplete }, ids.join('\n'));
    }
    const local = (await context.isLocal()) && new Set(sessions.map(({ node }) => node)).size < 2;
    const text = sessionTable(sessions, {
      showNode: !local,
      // A script gets paths that it can use.
      home: local && process.stdout.isTTY ? homedir() : undefined,
      width: outputWidth(),
      paint: paintFor(process.stdout),
    });
    await context.print({ sessions, incomplete }, text);
  },
};
