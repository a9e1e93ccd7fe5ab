// `holdfast run`: starts a session, and stays joined to it until it ends.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { EXIT, UsageError, type CliCommand } from './shared/command.js';
import type { Context } from './shared/context.js';
import { exitCodeOfWait } from './shared/exit-codes.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { parseDuration } from '../options/option-values.js';
import { forwardSignals } from '../io/forward-signals.js';
import { HOLD_MS, relayPipes } from '../io/relay-pipes.js';
import { relayTerminal } from '../io/relay-terminal.js';
import { nameOf } from '../resolve-session.js';
import { addStartOptions, startParams, type StartOptions } from '../options/start-options.js';
import { REPLY_GRACE_MS, deadlineSignal } from '../options/wait-options.js';
import { windowSize } from '../io/window-size.js';

async function follow(
  context: Context,
  session: TerminalHandle,
  onTerminal: boolean,
  signal?: AbortSignal,
): Promise<number | void> {
  // The program may try to follow the session that this command runs in.
  await rejectFeedbackLoop(context, session);
  const ending = onTerminal && (await relayTerminal(context, session, { cursor: 0, signal }));
  if (ending === 'detached') {
    signal?.throwIfAborted();
    return context.notify(`Detached. "holdfast attach ${nameOf(session.facts)}" goes back.`);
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
  const status = exitCodeOfWait(context, outcome, session.facts);
  return ending === 'ended_with_gap' ? EXIT.failure : status;
}

async function reportTimeout(context: Context, session: TerminalHandle | undefined): Promise<void> {
  if (!session) return context.notify('The time is up, and the start was not answered.');
  const { facts } = session;
  await context.print({ outcome: { kind: 'timeout' }, session: facts });
  const state = facts.lifecycle === 'running' ? 'is left running' : 'has output that was not shown';
  context.notify(`The time is up, and ${nameOf(facts)} ${state}.`);
}

export const run: CliCommand<StartOptions & { timeout?: number }> = {
  usage: 'run [program...]',
  summary: 'run a program in a session, show its output, and exit with its status',
  details:
    'It gets a terminal if stdin and stdout are terminals, and pipes otherwise. INT, TERM and QUIT ' +
    'are passed on. On a hang-up or the detach key the session goes on without you. The status is ' +
    '128 plus a signal, 124 after --timeout, or 125 if Holdfast failed.',
  examples: ['holdfast run -- make test', "holdfast run --name build -c 'make && make install'"],
  passesExitCode: true,
  configure(command) {
    addStartOptions(command).option(
      '--timeout <time>',
      'leave it running after so long',
      parseDuration,
    );
  },
  async run(context, argv, options) {
    if (argv.length === 0 && options.command === undefined) {
      throw new UsageError('Give a program, as in "holdfast run -- make", or --command.');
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
