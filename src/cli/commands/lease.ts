// `holdfast lease`: shows or changes who has the exclusive right to type in a session.
import { suggestValues } from '../completion/suggested-values.js';
import { printable } from '../io/printable.js';
import { UsageError } from '../io/usage-error.js';
import { parseDuration } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';

const ACTIONS = ['acquire', 'release', 'revoke'] as const;

export const lease: CliCommand<{ ttl?: number }> = {
  usage: 'lease <session> [action]',
  summary: 'show or change who has the exclusive right to type',
  details:
    'Actions: acquire, release, revoke. With no action, shows the holder. Use the same --as here and in the commands that type.',
  examples: [
    'holdfast lease shell acquire --as agent:deploy --ttl 5m',
    'holdfast lease shell revoke --as human:me',
  ],
  configure(command) {
    suggestValues(command, 'action', ACTIONS);
    command.option(
      '--ttl <time>',
      'how long the lease lasts unless acquired again (default: 30s)',
      parseDuration,
    );
  },
  async run(context, [target, given], { ttl }) {
    const action = ACTIONS.find((each) => each === given);
    if (given !== undefined && !action)
      throw new UsageError('Unknown action. Use acquire, release or revoke.');
    const session = await context.terminal(target);
    if (action) await session.call('terminal.lease', { action, ttlMs: ttl });
    const held = session.facts.lease;
    const until = held && new Date(held.expiresAt).toISOString();
    await context.print(
      { session: session.facts },
      held ? printable(`${held.caller.kind}:${held.caller.id} until ${until}`) : 'free',
    );
  },
};
