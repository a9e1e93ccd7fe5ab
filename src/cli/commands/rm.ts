// `holdfast rm`: deletes sessions.
import { nameOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import { forEachSession } from './common/for-each-session.js';
import { reportDropped } from './common/report-dropped.js';

export const rm: CliCommand = {
  usage: 'rm <sessions...>',
  summary: 'close sessions and delete their output and events',
  examples: ['holdfast rm build'],
  run: (context, targets) =>
    forEachSession(context, targets, async (session) => {
      const before = session.facts;
      const { operationId } = await session.call('session.delete', {});
      reportDropped(context, before);
      const { operation } = await session.call('session.operation', { operationId });
      if (operation.status === 'completed') return { sessionId: session.id, operationId };
      throw new Error(
        `${nameOf(session.facts)} is not deleted yet: some of its processes have not exited. Check it with "holdfast inspect".`,
      );
    }),
};
