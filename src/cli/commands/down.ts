// `holdfast down`: stops the local services.
import pLimit from 'p-limit';
import type { Settings } from '../../config/settings.js';
import { codeOf } from '../../protocol/errors.js';
import { UsageError } from '../io/usage-error.js';
import type { CliCommand } from './common/command.js';
import { SESSION_CONCURRENCY } from './common/for-each-session.js';

/** Sessions are listed across all nodes, so `localIds` selects those in this state directory. */
async function closeRunningSessions(
  settings: Settings,
  localIds: Set<string>,
  onNotice: (message: string) => void,
): Promise<number> {
  const { connectWith } = await import('../../client/connect.js');
  const client = await connectWith(settings, { onNotice });
  const close = (sessionId: string): Promise<unknown> =>
    client.call('session.close', { sessionId }).catch((error: unknown) => {
      // The session was closed or deleted in the meantime.
      if (codeOf(error) !== 'invalid_lifecycle' && codeOf(error) !== 'session_not_found')
        throw error;
    });
  try {
    const ids: string[] = [];
    for await (const { sessionId } of client.list({ lifecycle: 'running', limit: 1000 }))
      if (localIds.has(sessionId)) ids.push(sessionId);
    await pLimit(SESSION_CONCURRENCY).map(ids, close);
    return ids.length;
  } finally {
    await client.close();
  }
}

export const down: CliCommand<{ close?: boolean }> = {
  usage: 'down',
  summary: 'stop the local services; sessions keep running',
  examples: ['holdfast down', 'holdfast down --close'],
  configure: (command) =>
    command.option('--close', 'first close all running sessions on this node, for every owner'),
  async run(context, _, { close }) {
    const [settings, local] = [await context.settings(), await context.local()];
    if (settings.url)
      throw new UsageError(
        "down stops only the services on this machine, so it can't be used with --url.",
      );
    let closed = 0;
    const stored = close ? local.storedSessions() : [];
    if (stored.some(({ sessionId }) => sessionId === process.env.HOLDFAST_SESSION)) {
      throw new UsageError(
        '--close would end the session that this command runs in. Detach first.',
      );
    }
    const localIds = new Set(stored.map(({ sessionId }) => sessionId));
    for (const owner of new Set(stored.map((key) => key.owner))) {
      closed += await closeRunningSessions({ ...settings, owner }, localIds, context.notify);
    }
    const stopped = await local.stop();
    const sessions = close ? `Sessions closed: ${closed}.` : 'Sessions keep running.';
    if (!context.json)
      context.notify(
        stopped
          ? `The services are stopped. ${sessions}`
          : `The services were not running.${closed > 0 ? ` ${sessions}` : ''}`,
      );
    await context.print({ stopped, closed });
  },
};
