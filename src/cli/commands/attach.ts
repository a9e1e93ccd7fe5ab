import { UsageError, type CliCommand } from '../command.js';
import { relayTerminal, windowSize } from '../relay-terminal.js';
import { nameOf, signalStatus, statusOf } from '../wait-options.js';

export const attach: CliCommand = {
  usage: 'attach <session>',
  summary: 'join this terminal to a session',
  details:
    "It shows the last lines, and the session takes this window's size. Ctrl-\\ detaches (the " +
    "setting detachKey). If the process ends, its status is this command's.",
  examples: ['holdfast attach shell'],
  passesStatus: true,
  async run(context, [target]) {
    if (!process.stdin.isTTY || !process.stdout.isTTY) {
      throw new UsageError('attach needs a terminal. In a script, use "logs -f" and "send".');
    }
    const session = await context.session(target, { patient: true });
    const name = nameOf(session.facts);
    if (!session.facts.pty) {
      throw new UsageError(`${name} has pipes and no terminal. Use "holdfast logs -f ${name}".`);
    }
    // An exit, unlike a death by signal, restores the terminal.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGQUIT', 'SIGHUP']) {
      process.on(signal, () => process.exit(signalStatus(signal)));
    }
    const agent = process.env.SSH_AUTH_SOCK;
    if (agent && (await context.isLocal()))
      (await context.local()).pointSshAgent(session.id, agent);
    const size = windowSize();
    const { text = '', partial = '' } = await session.read({
      tailLines: size.rows ?? session.facts.rows,
    });
    const { cursor, nextActions } = session.facts;
    if (nextActions.includes('terminal.resize')) {
      await session.resize(size).catch((error: Error) => context.say(error.message));
    }
    const opening = text.replaceAll('\n', '\r\n') + partial;
    if ((await relayTerminal(context, session, { cursor, opening })) === 'detached') {
      await context.write('\n');
      await context.print({ session: session.facts });
      return context.say(`Detached. ${name} goes on.`);
    }
    const outcome = await session.wait({ kind: 'exit' });
    await context.print({ outcome, session: session.facts });
    if (outcome.kind !== 'lost') context.say(`${name} has ended.`);
    return statusOf(context, outcome, session.facts);
  },
};
