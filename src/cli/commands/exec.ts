// `holdfast exec`: runs a command in a session's shell and streams its output.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { errorText } from '../io/error-text.js';
import { EXIT } from '../io/exit-codes.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { forwardSignals } from '../io/forward-signals.js';
import { GATHER_MS, OutputPrinter } from '../io/output-printer.js';
import { hasPipedStdin, PipedStdin, reportUnusedStdin } from '../io/piped-stdin.js';
import { UsageError } from '../io/usage-error.js';
import { parseDuration } from '../options/option-values.js';
import { nameOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

interface Options {
  id?: string;
  timeout?: number;
  input: boolean;
  stdin?: boolean;
  cwd?: string;
  queue?: boolean;
  subshell?: boolean;
  nested?: boolean;
}

type ExecResult = Result<'terminal.exec'>;

/** Streams the output until the command ends, asks for input or times out. */
async function follow(
  context: Context,
  session: TerminalHandle,
  first: ExecResult,
  deadline: number,
): Promise<ExecResult> {
  const { commandId } = first;
  const printer = new OutputPrinter(context, session, {
    stream: 'stdout',
    cursor: 0,
    format: 'text',
    wholeLines: true,
  });
  const capToDeadline = (ms: number): number => Math.max(0, Math.min(ms, deadline - steadyNow()));
  for (let result = first; ;) {
    const done = result.status !== 'running' || steadyNow() >= deadline;
    // Skip the first result, so that immediate output also gets the GATHER_MS delay.
    if (done || result !== first) await printer.printRange(result.range, done);
    if (done) return result;
    result = await session.exec({
      commandId,
      until: { kind: 'match', pattern: '(?s).', regex: true },
      untilFrom: result === first ? 0 : result.range.end,
      maxBytes: 1,
      timeoutMs: capToDeadline(printer.recheckMs),
    });
    if (result.outcome?.kind === 'condition_met')
      result = await session.exec({ commandId, maxBytes: 1, timeoutMs: capToDeadline(GATHER_MS) });
  }
}

function exitCodeOfCommand(
  context: Context,
  { status, exitCode, commandId, session }: ExecResult,
): number {
  if (status === 'finished') return exitCode ?? EXIT.failure;
  const name = nameOf(session);
  if (status === 'stopped') {
    context.notify(`The job was suspended. Resume it with "holdfast exec ${name} fg".`);
    return exitCodeForSignal('SIGTSTP');
  }
  const sendCommand = `holdfast send ${name} ${session.activity.secret ? '--secret' : 'TEXT'}`;
  const state =
    status === 'running'
      ? 'Timed out. The command is still running'
      : `The command is waiting for input. Answer with "${sendCommand}"`;
  context.notify(`${state}. To keep waiting: holdfast exec ${name} --id ${commandId}`);
  return EXIT.timeout;
}

/** Returns as soon as the command has started. */
async function startCommand(
  context: Context,
  session: TerminalHandle,
  command: string,
  { id, timeout = Infinity, input, stdin, cwd, queue, subshell, nested }: Options,
): Promise<{ first: ExecResult; piped?: PipedStdin }> {
  const waiting = { timeoutMs: timeout, until: { kind: 'started' }, maxBytes: 1 } as const;
  if (id) return { first: await session.exec({ commandId: id, ...waiting }) };
  const params = { command, cwd, queue, subshell, nested, ...waiting };
  if (!input) return { first: await session.exec({ ...params, stdin: 'null' }) };
  let reason = nested
    ? '--nested does not support piped input.'
    : 'it was empty when the command started. Use --stdin.';
  if (stdin || (!nested && (await hasPipedStdin(command)))) {
    try {
      const onSilence = (): void => {
        if (!stdin)
          context.notify(
            'The command is waiting for piped input. To let it read from its terminal instead, add </dev/null.',
          );
      };
      const first = await session.exec({ ...params, stdin: 'pipe' });
      return {
        first,
        piped: new PipedStdin(session, first.commandId, { eager: stdin === true, onSilence }),
      };
    } catch (error) {
      // A keeper from an older release can't pipe input. Unless --stdin asked for it, run the
      // command anyway, since stdin may be a pipe only by accident, as under ssh.
      const keeperTooOld =
        codeOf(error) === 'unsupported' && Object(error).details?.param === 'stdin';
      if (stdin || !keeperTooOld) throw error;
      reason = errorText(error);
    }
  }
  reportUnusedStdin(context, reason);
  return { first: await session.exec(params) };
}

export const exec: CliCommand<Options> = {
  usage: 'exec <session> [command...]',
  summary: "run a command in a session's shell",
  details:
    "Prints the output and exits with the command's exit code, or with 124 if the command is left running because it asks for input or times out.\n\nAs with ssh, the arguments are joined and parsed by the shell, so quote the whole command. Changes to the directory, environment and functions persist. Piped or redirected stdin goes to the command.",
  examples: [
    "holdfast exec shell 'cd /srv/app && make test'",
    'holdfast exec shell -- git log -n 3',
  ],
  passesExitCode: true,
  configure(command) {
    command
      .option('--id <commandId>', 'keep waiting for a command that was left running')
      .option(
        '--timeout <time>',
        'stop waiting after this long, and leave the command running',
        parseDuration,
      )
      .option('--no-input', 'use /dev/null as stdin')
      .option('--stdin', 'always forward stdin, starting immediately')
      .option('--cwd <directory>', "run in this directory (relative to the shell's)")
      .option('--queue', 'if the shell is busy, wait for it')
      .option('--subshell', 'run in a subshell, so that no changes persist')
      .option('--nested', 'run in a POSIX shell nested inside the session, such as over ssh');
  },
  async run(context, [target, ...words], options) {
    if (words.length > 0 === (options.id !== undefined))
      throw new UsageError('Pass either a command or --id.');
    const session = await context.terminal(target, { retryForever: true });
    if (!context.json) await rejectFeedbackLoop(await context.client(), session);
    const deadline = steadyNow() + (options.timeout ?? Infinity);
    const { first, piped } = await startCommand(context, session, words.join(' '), options);
    forwardSignals(context, Promise.resolve(session), { jobOnly: true });
    const running = context.json
      ? session.exec({ commandId: first.commandId, timeoutMs: Math.max(0, deadline - steadyNow()) })
      : follow(context, session, first, deadline);
    const result = await (piped ? Promise.race([running, piped.failure]) : running);
    if (result.status !== 'finished' && (await piped?.close()))
      context.notify("The command's stdin was closed before all the input was forwarded.");
    await context.print(result);
    return exitCodeOfCommand(context, result);
  },
};
