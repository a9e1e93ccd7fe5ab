// `holdfast down`: stops the local services.
import pLimit from 'p-limit';
import type { Settings } from '../../config/settings.js';
import { codeOf } from '../../protocol/errors.js';
import { UsageError, type CliCommand } from './shared/command.js';
import { SESSION_CONCURRENCY } from './shared/for-each-session.js';

/** The list has those of every node, and `here` are this state directory's. */
async function closeLiveSessions(
  settings: Settings,
  here: Set<string>,
  onNotice: (message: string) => void,
): Promise<number> {
  const { connectWith } = await import('../../client/connect.js');
  const client = await connectWith(settings, { onNotice });
  const close = (sessionId: string): Promise<unknown> =>
    client.call('session.close', { sessionId }).catch((error: unknown) => {
      // Somebody else was quicker.
      if (codeOf(error) !== 'invalid_lifecycle' && codeOf(error) !== 'session_not_found')
        throw error;
    });
  try {
    const ids: string[] = [];
    for await (const { sessionId } of client.list({ lifecycle: 'running', limit: 1000 }))
      if (here.has(sessionId)) ids.push(sessionId);
    await pLimit(SESSION_CONCURRENCY).map(ids, close);
    return ids.length;
  } finally {
    await client.close();
  }
}

export const down: CliCommand<{ close?: boolean }> = {
  usage: 'down',
  summary: 'stop the services; sessions go on',
  examples: ['holdfast down', 'holdfast down --close'],
  configure: (command) =>
    command.option('--close', "first close every owner's running sessions on this node"),
  async run(context, _, { close }) {
    const [settings, local] = [await context.settings(), await context.local()];
    if (settings.url)
      throw new UsageError('down stops the services on this machine, and not those behind --url.');
    let closed = 0;
    const stored = close ? local.storedSessions() : [];
    if (stored.some(({ sessionId }) => sessionId === process.env.HOLDFAST_SESSION)) {
      throw new UsageError(
        '--close would end the session that this command runs in. Detach first.',
      );
    }
    const here = new Set(stored.map(({ sessionId }) => sessionId));
    for (const owner of new Set(stored.map((key) => key.owner))) {
      closed += await closeLiveSessions({ ...settings, owner }, here, context.notify);
    }
    const stopped = await local.stop();
    const sessions = close ? `Sessions closed: ${closed}.` : 'Sessions go on.';
    if (!context.json)
      context.notify(
        stopped
          ? `The services are stopped. ${sessions}`
          : `The services were not up.${closed > 0 ? ` ${sessions}` : ''}`,
      );
    await context.print({ stopped, closed });
  },
};
