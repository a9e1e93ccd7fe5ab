// `holdfast nats user`: manages NATS users that are restricted to one owner.
import { checkName } from '../../protocol/names.js';
import { suggestValues } from '../completion/suggested-values.js';
import { UsageError } from '../io/usage-error.js';
import type { CliCommand } from './common/command.js';

export const nats: CliCommand = {
  usage: 'nats <user> <action> <owner>',
  summary: 'add or remove a NATS user restricted to one owner',
  details:
    '"add" prints a URL with the credentials for the private server, and resets the password each time. With --nats, changes nothing and prints an entry for that server\'s config.',
  examples: ['holdfast nats user add builder', 'holdfast nats user remove builder'],
  configure(command) {
    suggestValues(command, 'user', ['user']);
    suggestValues(command, 'action', ['add', 'remove']);
  },
  async run(context, [noun, action, given = '']) {
    if (noun !== 'user' || (action !== 'add' && action !== 'remove'))
      throw new UsageError(
        'Use "holdfast nats user add OWNER" or "holdfast nats user remove OWNER".',
      );
    const owner = checkName('owner', given);
    if ((await context.settings())['nats.url'] === undefined) {
      const { changeNatsUser } = await import('../../local/change-nats-user.js');
      const url = await changeNatsUser(await context.local(), action, owner);
      return action === 'add' ? context.print({ owner, url }, url) : context.print({ owner });
    }
    if (action === 'remove')
      throw new UsageError(
        `Holdfast can't change an external server. Remove the user owner.${owner} from its config, and reload it.`,
      );
    const { newPassword, userEntry } = await import('../../local/nats-users.js');
    const entry = userEntry(owner, newPassword());
    await context.print({ owner, entry }, entry);
    context.notify(
      "Add this entry to the users in the server's authorization block, or in Holdfast's account, and reload the server.",
    );
  },
};
