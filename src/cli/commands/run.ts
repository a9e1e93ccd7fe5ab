// `holdfast run`: starts a session and stays attached until it ends.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { EXIT, exitCodeOfWait } from '../io/exit-codes.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { forwardSignals } from '../io/forward-signals.js';
import { HOLD_MS, relayPipes } from '../io/relay-pipes.js';
import { UsageError } from '../io/usage-error.js';
import { windowSize } from '../io/window-size.js';
import { parseDuration } from '../options/option-values.js';
import { addStartOptions, startParams, type StartOptions } from '../options/start-options.js';
import { deadlineSignal, REPLY_GRACE_MS } from '../options/wait-options.js';
import { nameOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

async function follow(
  context: Context,
  session: TerminalHandle,
  onTerminal: boolean,
  signal?: AbortSignal,
): Promise<number | void> {
  // Register as a visitor, in case the program tries to follow the session that this command runs
  // in.
  await rejectFeedbackLoop(await context.client(), session);
  const { detachKey } = await context.settings();
  const terminal = onTerminal && (await import('../attach/run-relay.js'));
  const ending =
    terminal && (await terminal.relayTerminal(context, session, { detachKey, signal }));
  if (ending === 'detached') {
    signal?.throwIfAborted();
    return context.notify(`Detached. To reattach: holdfast attach ${nameOf(session.facts)}`);
  }
  try {
    if (!onTerminal) await relayPipes(context, session, signal);
  } catch (error) {
    // As in any pipeline, a program ends when its reader does.
    if (codeOf(error) === 'EPIPE' && session.facts.lifecycle === 'running') await session.close();
    throw error;
  }
  const outcome = await session.wait({ kind: 'exit' }, { signal });
  await context.print({ outcome, session: session.facts });
  const exitCode = exitCodeOfWait(context, outcome, session.facts);
  return ending === 'ended_with_gap' ? EXIT.failure : exitCode;
}

async function reportTimeout(context: Context, session: TerminalHandle | undefined): Promise<void> {
  if (!session)
    return context.notify('Timed out: the supervisor did not confirm that the session started.');
  const { facts } = session;
  await context.print({ outcome: { kind: 'timeout' }, session: facts });
  const state = facts.lifecycle === 'running' ? 'is left running' : 'has output that was not shown';
  context.notify(`Timed out. ${nameOf(facts)} ${state}.`);
}

export const run: CliCommand<StartOptions & { timeout?: number }> = {
  usage: 'run [program...]',
  summary: 'run a program in a new session and show its output',
  details:
    "The program gets a terminal if stdin and stdout are terminals, and pipes otherwise. SIGINT, SIGTERM and SIGQUIT are forwarded. If you close the terminal or press Ctrl-\\, the session keeps running.\n\nExit code: the program's own, 128 plus the signal that killed it, 124 after --timeout, or 125 if Holdfast failed.",
  examples: ['holdfast run -- make test', "holdfast run --name build -c 'make && make install'"],
  passesExitCode: true,
  configure(command) {
    addStartOptions(command).option(
      '--timeout <time>',
      'stop waiting after this long, and leave the program running',
      parseDuration,
    );
  },
  async run(context, argv, options) {
    if (argv.length === 0 && options.command === undefined) {
      throw new UsageError(
        'Nothing to run. Pass a program, as in "holdfast run -- make", or use --command.',
      );
    }
    const onTerminal =
      process.stdin.isTTY === true && process.stdout.isTTY === true && !context.json;
    const pty = options.pty ?? onTerminal;
    const sized = pty && onTerminal ? { ...windowSize(), ...options } : options;
    const params = await startParams(context, argv, sized, pty);
    const client = await context.client({ retryForever: true, human: pty && onTerminal });
    let signal = deadlineSignal(options.timeout, REPLY_GRACE_MS);
    const starting = client.start(
      { ...params, holdMs: pty && onTerminal ? undefined : HOLD_MS },
      { signal },
    );
    forwardSignals(context, starting);
    process.on('SIGHUP', () => process.exit(exitCodeForSignal('SIGHUP')));
    try {
      const session = await starting;
      signal = deadlineSignal(options.timeout);
      return await follow(context, session, pty && onTerminal, signal);
    } catch (error) {
      if (!signal?.aborted) throw error;
      await reportTimeout(context, await starting.catch(() => undefined));
      return EXIT.timeout;
    }
  },
};
