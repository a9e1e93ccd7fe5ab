import type { SessionHandle } from '../../client/session-handle.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import { EXIT, UsageError, type CliCommand } from '../command.js';
import type { Context } from '../context.js';
import { time } from '../option-values.js';
import { relayPipes } from '../relay-pipes.js';
import { relayTerminal, windowSize } from '../relay-terminal.js';
import { addStartOptions, startParams, type StartOptions } from '../start-options.js';
import { nameOf, signalStatus, statusOf } from '../wait-options.js';

const PASSED_ON = { SIGINT: 'interrupt', SIGTERM: 'terminate', SIGQUIT: 'quit' } as const;

/** A second signal after this long without an answer to the first ends the command itself. */
const UNANSWERED_MS = 1000;

function passSignalsOn(context: Context, starting: Promise<SessionHandle>): void {
  let unansweredSince: number | undefined;
  for (const [signal, name] of Object.entries(PASSED_ON)) {
    process.on(signal, async () => {
      if (Date.now() - (unansweredSince ??= Date.now()) > UNANSWERED_MS) {
        context.say('The signal could not be passed on. The session may still be running.');
        process.exit(signalStatus(signal));
      }
      try {
        await (await starting).signal(name);
      } catch (error) {
        if (codeOf(error) !== 'invalid_lifecycle') context.say(messageOf(error));
      }
      unansweredSince = undefined;
    });
  }
}

export const run: CliCommand<StartOptions & { timeout?: number }> = {
  usage: 'run [program...]',
  summary: 'run a program in a session, show its output, and exit with its status',
  details:
    'It gets a terminal if stdin and stdout are terminals, and pipes otherwise. INT, TERM and QUIT ' +
    'are passed on. On a hang-up or the detach key the session goes on without you. The status is ' +
    '128 plus a signal, 124 after --timeout, or 125 if Holdfast failed.',
  examples: ['holdfast run -- make test', "holdfast run --name build -c 'make && make install'"],
  passesStatus: true,
  configure(command) {
    addStartOptions(command).option('--timeout <time>', 'leave it running after so long', time);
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
    const starting = (await context.client({ patient: true })).start(params);
    passSignalsOn(context, starting);
    process.on('SIGHUP', () => process.exit(signalStatus('SIGHUP')));
    const session = await starting;
    const { timeout } = options;
    const signal =
      timeout === undefined ? undefined : AbortSignal.timeout(Math.min(timeout, 2 ** 31 - 1));
    let whole = true;
    try {
      if (!pty || !onTerminal) whole = await relayPipes(context, session, signal);
      else if ((await relayTerminal(context, session, { cursor: 0, signal })) === 'detached') {
        signal?.throwIfAborted();
        return context.say(`Detached. "holdfast attach ${nameOf(session.facts)}" goes back.`);
      }
    } catch (error) {
      // As in any pipeline, a program ends when its reader does.
      if (codeOf(error) === 'EPIPE' && session.facts.lifecycle === 'running') await session.close();
      if (!signal?.aborted) throw error;
    }
    const outcome = await session.wait({ kind: 'exit' }, { timeoutMs: 0 });
    await context.print({ outcome, session: session.facts });
    const status = statusOf(context, outcome, session.facts);
    if (signal?.aborted && outcome.kind !== 'timeout')
      context.say('The time was up before all of the output was shown.');
    return signal?.aborted ? EXIT.timeout : whole ? status : EXIT.failure;
  },
};
