// `holdfast close`: ends sessions, and keeps their output.
import type { CliCommand } from './shared/command.js';
import { forEachSession } from './shared/for-each-session.js';
import { nameOf } from '../resolve-session.js';

export const close: CliCommand<{ force?: boolean }> = {
  usage: 'close <sessions...>',
  summary: "end a session's processes, and keep its output",
  examples: ['holdfast close web', 'holdfast close --force build term_3f2a'],
  configure: (command) => command.option('-f, --force', 'kill at once, with no grace time'),
  run: (context, targets, { force }) =>
    forEachSession(context, targets, async (session) => {
      if (session.facts.lifecycle === 'closed') return { session: session.facts };
      const result = await session.call('session.close', { policy: force ? 'force' : 'graceful' });
      if (result.session.lifecycle === 'closed') return result;
      throw new Error(
        `${nameOf(result.session)} is not closed yet: some of its processes will not end.`,
      );
    }),
};
