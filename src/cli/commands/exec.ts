// `holdfast exec`: runs a command in a session's shell, and prints its output as it comes.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { EXIT, UsageError, type CliCommand } from './shared/command.js';
import type { Context } from './shared/context.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { parseDuration } from '../options/option-values.js';
import { GATHER_MS, OutputPrinter } from '../io/output-printer.js';
import { forwardSignals } from '../io/forward-signals.js';
import { hasPipedStdin, PipedStdin, reportUnusedStdin } from '../io/piped-stdin.js';
import { nameOf } from '../resolve-session.js';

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

type Ran = Result<'terminal.exec'>;

/** Prints the output as it comes, until the command ends, asks something or runs out of time. */
async function follow(
  context: Context,
  session: TerminalHandle,
  first: Ran,
  deadline: number,
): Promise<Ran> {
  const { commandId } = first;
  const printer = new OutputPrinter(context, session, {
    stream: 'stdout',
    cursor: 0,
    format: 'text',
    wholeLines: true,
  });
  const within = (ms: number): number => Math.max(0, Math.min(ms, deadline - steadyNow()));
  for (let ran = first; ;) {
    const over = ran.status !== 'running' || steadyNow() >= deadline;
    // Output that is there at once is gathered like any other.
    if (over || ran !== first) await printer.printRange(ran.range, over);
    if (over) return ran;
    ran = await session.exec({
      commandId,
      until: { kind: 'match', pattern: '(?s).', regex: true },
      untilFrom: ran === first ? 0 : ran.range.end,
      maxBytes: 1,
      timeoutMs: within(printer.recheckMs),
    });
    if (ran.outcome?.kind === 'condition_met')
      ran = await session.exec({ commandId, maxBytes: 1, timeoutMs: within(GATHER_MS) });
  }
}

function statusOf(context: Context, { status, exitCode, commandId, session }: Ran): number {
  if (status === 'finished') return exitCode ?? EXIT.failure;
  const name = nameOf(session);
  if (status === 'stopped') {
    context.notify(`The job was suspended. "holdfast exec ${name} fg" resumes it.`);
    return exitCodeForSignal('SIGTSTP');
  }
  const answer = `holdfast send ${name} ${session.activity.secret ? '--secret' : 'TEXT'}`;
  const state =
    status === 'running'
      ? 'The time is up, and it is still running'
      : `It waits for input, which "${answer}" gives`;
  context.notify(`${state}. "holdfast exec ${name} --id ${commandId}" waits for it again.`);
  return EXIT.timeout;
}

/** Comes back as soon as the command is on its way. */
async function begin(
  context: Context,
  session: TerminalHandle,
  command: string,
  { id, timeout = Infinity, input, stdin, cwd, queue, subshell, nested }: Options,
): Promise<{ first: Ran; piped?: PipedStdin }> {
  const waiting = { timeoutMs: timeout, until: { kind: 'started' }, maxBytes: 1 } as const;
  if (id) return { first: await session.exec({ commandId: id, ...waiting }) };
  const params = { command, cwd, queue, subshell, nested, ...waiting };
  if (!input) return { first: await session.exec({ ...params, stdin: 'null' }) };
  let why = nested ? 'a nested command has no pipe.' : 'it was empty at the start. Use --stdin.';
  if (stdin || (!nested && (await hasPipedStdin(command)))) {
    try {
      const onSilence = (): void => {
        if (!stdin)
          context.notify(
            'The command waits for piped input. To leave it its terminal, add </dev/null.',
          );
      };
      const first = await session.exec({ ...params, stdin: 'pipe' });
      return {
        first,
        piped: new PipedStdin(session, first.commandId, { eager: stdin === true, onSilence }),
      };
    } catch (error) {
      // A pipe may be there by chance, as under ssh, and the session's keeper too old for one.
      const tooOld = codeOf(error) === 'unsupported' && Object(error).details?.param === 'stdin';
      if (stdin || !tooOld) throw error;
      why = messageOf(error);
    }
  }
  reportUnusedStdin(context, why);
  return { first: await session.exec(params) };
}

export const exec: CliCommand<Options> = {
  usage: 'exec <session> [command...]',
  summary: "run a command in a session's shell, show its output, and exit with its status",
  details:
    'The words are joined into one line, which the shell then reads, as with ssh; so quote the whole of it. Its directory, variables and ' +
    'functions last. Input from a pipe or a file goes to the command. The status is 124 if it is left running, because it waits for input or --timeout has passed.',
  examples: [
    "holdfast exec shell 'cd /srv/app && make test'",
    'holdfast exec shell -- git log -n 3',
  ],
  passesExitCode: true,
  configure(command) {
    command
      .option('--id <commandId>', 'wait again for a command that was left running')
      .option('--timeout <time>', 'leave it running after so long', parseDuration)
      .option('--no-input', 'give it /dev/null as its input')
      .option('--stdin', 'give it this stdin at once, whatever kind that is')
      .option(
        '--cwd <directory>',
        "run it there; a relative path starts from the shell's directory",
      )
      .option('--queue', 'wait for the shell if that is busy')
      .option('--subshell', 'keep nothing that it changes')
      .option('--nested', 'run it in a POSIX shell that runs inside the session, as by ssh');
  },
  async run(context, [target, ...words], options) {
    if (words.length > 0 === (options.id !== undefined))
      throw new UsageError('Give either a command or --id.');
    const session = await context.terminal(target, { retryForever: true });
    if (!context.json) await rejectFeedbackLoop(context, session);
    const deadline = steadyNow() + (options.timeout ?? Infinity);
    const { first, piped } = await begin(context, session, words.join(' '), options);
    forwardSignals(context, Promise.resolve(session), { jobOnly: true });
    const running = context.json
      ? session.exec({ commandId: first.commandId, timeoutMs: Math.max(0, deadline - steadyNow()) })
      : follow(context, session, first, deadline);
    const ran = await (piped ? Promise.race([running, piped.failure]) : running);
    if (ran.status !== 'finished' && (await piped?.close()))
      context.notify('Its input was closed before all of it had been passed on.');
    await context.print(ran);
    return statusOf(context, ran);
  },
};
