// `holdfast attach`: connects the user's terminal to a session, starting from its current screen.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { checkName } from '../../protocol/names.js';
import { UsageError } from '../io/usage-error.js';
import { windowSize } from '../io/window-size.js';
import { startParams } from '../options/start-options.js';
import { nameOf, terminalOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

/** A name is taken a moment before its session can be found, and freed a moment after it ends. */
const CREATE_ATTEMPTS = 20;
const CREATE_RETRY_MS = 100;

interface Options {
  readOnly?: boolean;
  create?: boolean;
  scrollback?: boolean;
}

/** Only one caller can take a name, so everyone who asks at once gets the same session. */
async function findOrStart(
  context: Context,
  name: string,
  argv: string[],
): Promise<TerminalHandle> {
  const client = await context.client();
  for (let attempt = 1; ; attempt++) {
    const found = await client.session(name).catch((error: unknown) => {
      if (codeOf(error) !== 'session_not_found') throw error;
    });
    if (found && !isFinished(found.facts.lifecycle)) return terminalOf(found);
    try {
      return await client.start(await startParams(context, argv, { name, ...windowSize() }, true));
    } catch (error) {
      if (codeOf(error) !== 'name_taken' || attempt === CREATE_ATTEMPTS) throw error;
      await new Promise((resolve) => setTimeout(resolve, CREATE_RETRY_MS));
    }
  }
}

export const attach: CliCommand<Options> = {
  usage: 'attach <session> [program...]',
  summary: 'connect your terminal to a session',
  details:
    "Press Ctrl-\\ to detach (setting: detachKey). Ctrl-Space opens the dashboard (setting: dashboardKey), where l goes to the last session and n to the next that needs you. The session takes your window's size until you leave, and agents can't type while you do. If the process ends, exits with its exit code.",
  examples: [
    'holdfast attach shell --create',
    'holdfast attach top --create -- top',
    'holdfast attach build --read-only',
  ],
  passesExitCode: true,
  configure(command) {
    command
      .option(
        '-c, --create',
        'if no running session has this exact name, start a shell or the program',
      )
      .option('-r, --read-only', 'only watch: send no keys and do not resize')
      .option('--scrollback', 'print the scrollback even if this window has shown it before');
  },
  async run(context, [target = '', ...argv], options) {
    if (argv.length > 0 && !options.create)
      throw new UsageError('attach takes one session. To start a program, add --create.');
    const { requireTerminal, Switcher } = await import('../attach/switcher.js');
    requireTerminal('attach', '"holdfast logs -f" and "holdfast send"');
    if (options.create) checkName('name', target);
    const switcher = await Switcher.connect(context, options);
    const session = await (options.create
      ? findOrStart(context, target, argv)
      : context.terminal(target));
    const name = nameOf(session.facts);
    if (!session.facts.pty) {
      throw new UsageError(`${name} has no terminal to attach to. Use "holdfast logs -f ${name}".`);
    }
    return switcher.run(session);
  },
};
