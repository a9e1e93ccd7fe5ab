import type { Settings } from '../../config/settings.js';
import { codeOf } from '../../protocol/errors.js';
import { UsageError, type CliCommand } from '../command.js';

async function closeLiveSessions(
  settings: Settings,
  onNotice: (message: string) => void,
): Promise<number> {
  const { connectWith } = await import('../../client/connect.js');
  const client = await connectWith(settings, { onNotice });
  const closing: Promise<unknown>[] = [];
  for await (const { sessionId } of client.list({ lifecycle: 'running', limit: 1000 })) {
    closing.push(
      client.call('session.close', { sessionId }).catch((error: unknown) => {
        // Somebody else was quicker.
        if (codeOf(error) !== 'invalid_lifecycle' && codeOf(error) !== 'session_not_found')
          throw error;
      }),
    );
  }
  await Promise.all(closing).finally(() => client.close());
  return closing.length;
}

export const down: CliCommand<{ close?: boolean }> = {
  usage: 'down',
  summary: 'stop the services; sessions go on',
  examples: ['holdfast down', 'holdfast down --close'],
  configure: (command) => command.option('--close', "first close every owner's running sessions"),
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
    for (const owner of new Set(stored.map((key) => key.owner))) {
      closed += await closeLiveSessions({ ...settings, owner }, context.say);
    }
    const stopped = await local.stop();
    const sessions = close ? `Sessions closed: ${closed}.` : 'Sessions go on.';
    if (!context.json)
      context.say(stopped ? `The services are stopped. ${sessions}` : 'The services were not up.');
    await context.print({ stopped, closed });
  },
};
