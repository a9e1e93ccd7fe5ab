// `holdfast rename`: changes a session's name or title.
import { isSessionId, NAME_PATTERN, NAME_RULE } from '../../protocol/names.js';
import { UsageError } from '../io/usage-error.js';
import type { CliCommand } from './common/command.js';

export const rename: CliCommand<{ title?: string }> = {
  usage: 'rename <session> [name]',
  summary: "change a session's name or title",
  details:
    'No other unfinished session may have the new name. The old name is free afterwards. A title that only repeated the name follows it.',
  examples: ['holdfast rename term_3f2a build', "holdfast rename build --title 'Nightly build'"],
  configure: (command) => command.option('--title <text>', "set the session's title"),
  async run(context, [target, name], { title }) {
    if ((name ?? title) === undefined) throw new UsageError('Give a new name, or --title.');
    if (name !== undefined && (!NAME_PATTERN.test(name) || isSessionId(name)))
      throw new UsageError(
        `A name must be ${NAME_RULE}, and not a session id. For any other text, use --title.`,
      );
    const session = await context.session(target);
    await context.print(await session.call('session.rename', { name, title }));
  },
};
