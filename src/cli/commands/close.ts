// `holdfast close`: ends sessions and keeps their output.
import { nameOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import { forEachSession } from './common/for-each-session.js';
import { reportDropped } from './common/report-dropped.js';

export const close: CliCommand<{ force?: boolean }> = {
  usage: 'close <sessions...>',
  summary: 'end sessions and keep their output',
  examples: ['holdfast close web', 'holdfast close --force build term_3f2a'],
  configure: (command) => command.option('-f, --force', 'kill immediately, with no grace period'),
  run: (context, targets, { force }) =>
    forEachSession(context, targets, async (session) => {
      const before = session.facts;
      if (before.lifecycle === 'closed') return { session: before };
      const result = await session.call('session.close', { policy: force ? 'force' : 'graceful' });
      reportDropped(context, before);
      if (result.session.lifecycle === 'closed') return result;
      throw new Error(
        `${nameOf(result.session)} is not closed yet: some of its processes have not exited. Check it with "holdfast inspect".`,
      );
    }),
};
