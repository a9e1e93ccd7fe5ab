// `holdfast attach`: connects the user's terminal to a session, starting from its current screen.
import { exitCodeForSignal } from '../../system/signals.js';
import { exitCodeOfWait } from '../io/exit-codes.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { relayTerminal } from '../io/relay-terminal.js';
import { UsageError } from '../io/usage-error.js';
import { fitWindow, windowSize } from '../io/window-size.js';
import { nameOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';

const SCROLLBACK_ROWS = 1000;

export const attach: CliCommand<{ readOnly?: boolean }> = {
  usage: 'attach <session>',
  summary: 'connect your terminal to a session',
  details:
    "Press Ctrl-\\ to detach (setting: detachKey). The session takes your window's size until then, and agents can't type while you do. If the process ends, exits with its exit code.",
  examples: ['holdfast attach shell', 'holdfast attach build --read-only'],
  passesExitCode: true,
  configure(command) {
    command.option('-r, --read-only', 'only watch: send no keys and do not resize');
  },
  async run(context, [target], { readOnly }) {
    if (!process.stdin.isTTY || !process.stdout.isTTY) {
      throw new UsageError(
        'attach needs a terminal. In a script, use "holdfast logs -f" and "holdfast send".',
      );
    }
    const session = await context.terminal(target, { retryForever: true, human: true });
    const name = nameOf(session.facts);
    if (!session.facts.pty) {
      throw new UsageError(`${name} has no terminal to attach to. Use "holdfast logs -f ${name}".`);
    }
    // Exit explicitly, because the handler that restores the terminal does not run if a signal
    // kills us.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGQUIT', 'SIGHUP']) {
      process.on(signal, () => process.exit(exitCodeForSignal(signal)));
    }
    const visit = await rejectFeedbackLoop(await context.client(), session);
    const sshAgent = process.env.SSH_AUTH_SOCK;
    if (sshAgent && !readOnly && (await context.isLocal())) await visit.join({ sshAgent });
    if (!readOnly) await fitWindow(context, session, visit);
    const { rows = session.facts.rows, cols = session.facts.cols } = windowSize();
    const fits = rows === session.facts.rows && cols === session.facts.cols;
    const screen = await session.screen({ format: 'ansi', scrollback: fits ? SCROLLBACK_ROWS : 0 });
    if (rows < screen.rows || cols < screen.cols) {
      context.notify(
        `${name} has ${screen.rows} rows and ${screen.cols} columns, more than this window.`,
      );
    }
    // Scroll the window's current contents into its scrollback.
    const opening = '\n'.repeat(rows - 1) + screen.ansi;
    const { detachKey } = await context.settings();
    const relay = { detachKey, cursor: screen.offset, opening, readOnly, visit };
    const ending = await relayTerminal(context, session, relay).finally(() => visit.leave());
    if (ending === 'detached') {
      await context.write('\n');
      await context.print({ session: session.facts });
      return context.notify(`Detached. ${name} keeps running.`);
    }
    const outcome = await session.wait({ kind: 'exit' });
    await context.print({ outcome, session: session.facts });
    if (outcome.kind !== 'lost') context.notify(`${name} has ended.`);
    return exitCodeOfWait(context, outcome, session.facts);
  },
};
