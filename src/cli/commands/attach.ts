// `holdfast attach`: joins this terminal to a session, from its present screen on.
import { exitCodeForSignal } from '../../system/signals.js';
import { UsageError, type CliCommand } from './shared/command.js';
import { exitCodeOfWait } from './shared/exit-codes.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { relayTerminal } from '../io/relay-terminal.js';
import { nameOf } from '../resolve-session.js';
import { fitWindow, windowSize } from '../io/window-size.js';

const SCROLLBACK_ROWS = 1000;

export const attach: CliCommand<{ readOnly?: boolean }> = {
  usage: 'attach <session>',
  summary: 'join this terminal to a session',
  details:
    "It shows the session's screen, at this window's size until you leave. While you type, agents can't. Ctrl-\\ " +
    "detaches (the setting detachKey). If the process ends, its status is this command's.",
  examples: ['holdfast attach shell', 'holdfast attach build --read-only'],
  passesExitCode: true,
  configure(command) {
    command.option('-r, --read-only', 'only watch: send no keys, and leave the size alone');
  },
  async run(context, [target], { readOnly }) {
    if (!process.stdin.isTTY || !process.stdout.isTTY) {
      throw new UsageError(
        'attach needs a terminal. In a script, use "logs -f" and "send", or "agent attach".',
      );
    }
    const session = await context.terminal(target, { retryForever: true, human: true });
    const name = nameOf(session.facts);
    if (!session.facts.pty) {
      throw new UsageError(`${name} has pipes and no terminal. Use "holdfast logs -f ${name}".`);
    }
    // An exit, unlike a death by signal, restores the terminal.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGQUIT', 'SIGHUP']) {
      process.on(signal, () => process.exit(exitCodeForSignal(signal)));
    }
    const visit = await rejectFeedbackLoop(context, session);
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
    // What this window showed goes up into its own scrollback.
    const opening = '\n'.repeat(rows - 1) + screen.ansi;
    const relay = { cursor: screen.offset, opening, readOnly, visit };
    const ending = await relayTerminal(context, session, relay).finally(() => visit.leave());
    if (ending === 'detached') {
      await context.write('\n');
      await context.print({ session: session.facts });
      return context.notify(`Detached. ${name} goes on.`);
    }
    const outcome = await session.wait({ kind: 'exit' });
    await context.print({ outcome, session: session.facts });
    if (outcome.kind !== 'lost') context.notify(`${name} has ended.`);
    return exitCodeOfWait(context, outcome, session.facts);
  },
};
