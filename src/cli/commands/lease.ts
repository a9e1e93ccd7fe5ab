// `holdfast lease`: who alone may type in a session.
import { UsageError, type CliCommand } from './shared/command.js';
import { parseDuration } from '../options/option-values.js';
import { printable } from '../io/printable.js';

export const lease: CliCommand<{ ttl?: number }> = {
  usage: 'lease <session> [action]',
  summary: 'show who alone may type in a session, or acquire, release or revoke that right',
  details: 'Say who you are with --as, here and in the commands that then type.',
  examples: [
    'holdfast lease shell acquire --as agent:deploy --ttl 5m',
    'holdfast lease shell revoke --as human:me',
  ],
  configure(command) {
    command.option(
      '--ttl <time>',
      'how long it lasts unless acquired again (default: 30s)',
      parseDuration,
    );
  },
  async run(context, [target, given], { ttl }) {
    const action = (['acquire', 'release', 'revoke'] as const).find((each) => each === given);
    if (given !== undefined && !action)
      throw new UsageError('The action is acquire, release or revoke.');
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
