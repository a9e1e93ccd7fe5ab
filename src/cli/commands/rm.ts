// `holdfast rm`: erases sessions.
import type { CliCommand } from './shared/command.js';
import { forEachSession } from './shared/for-each-session.js';
import { nameOf } from '../resolve-session.js';

export const rm: CliCommand = {
  usage: 'rm <sessions...>',
  summary: 'close a session, and erase its output and events',
  examples: ['holdfast rm build'],
  run: (context, targets) =>
    forEachSession(context, targets, async (session) => {
      const { operationId } = await session.call('session.delete', {});
      const { operation } = await session.call('session.operation', { operationId });
      if (operation.status === 'completed') return { sessionId: session.id, operationId };
      throw new Error(
        `${nameOf(session.facts)} is not erased yet: some of its processes will not end.`,
      );
    }),
};
