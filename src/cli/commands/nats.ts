// `holdfast nats user`: NATS users that can act only as one owner.
import { checkName } from '../../protocol/names.js';
import { UsageError, type CliCommand } from './shared/command.js';

export const nats: CliCommand = {
  usage: 'nats <user> <action> <owner>',
  summary: 'add or remove a NATS user that can act only as one owner',
  details:
    'For the private server, "add" prints an address with the credentials, and gives a new password each time. ' +
    "With --nats it changes nothing, and prints an entry for that server's own config.",
  examples: ['holdfast nats user add builder', 'holdfast nats user remove builder'],
  async run(context, [noun, action, given = '']) {
    if (noun !== 'user' || (action !== 'add' && action !== 'remove'))
      throw new UsageError('Give "user add OWNER" or "user remove OWNER".');
    const owner = checkName('owner', given);
    if ((await context.settings())['nats.url'] === undefined) {
      const { changeNatsUser } = await import('../../local/change-nats-user.js');
      const url = await changeNatsUser(await context.local(), action, owner);
      return action === 'add' ? context.print({ owner, url }, url) : context.print({ owner });
    }
    if (action === 'remove')
      throw new UsageError(
        `Take the user owner.${owner} out of that server's config, and have it reload.`,
      );
    const { newPassword, userEntry } = await import('../../local/nats-users.js');
    const entry = userEntry(owner, newPassword());
    await context.print({ owner, entry }, entry);
    context.notify(
      "Add this to the users of that server's authorization block, or of Holdfast's account, and have it reload.",
    );
  },
};
