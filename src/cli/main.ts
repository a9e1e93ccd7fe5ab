// The `holdfast` program: parses the command line, runs one command, and turns its result into an
// exit code.
import { CommanderError, type Command } from 'commander';
import { toJson } from '../protocol/codec.js';
import { codeOf, HoldfastError, messageOf } from '../protocol/errors.js';
import { version } from '../system/installation.js';
import { exitCodeForSignal } from '../system/signals.js';
import type { CliCommand } from './commands/common/command.js';
import { Context, type CommonOptions } from './commands/common/context.js';
import { buildParser, hasOnlyConnectionOptions } from './commands/common/parser.js';
import { errorText } from './io/error-text.js';
import { EXIT } from './io/exit-codes.js';
import { UsageError } from './io/usage-error.js';

const USAGE_EXIT_CODE = 2;
const BROKEN_PIPE_EXIT_CODE = exitCodeForSignal('SIGPIPE');

/** Flushes first, because `process.exit` drops output that is still queued for a pipe. */
async function exit(exitCode: number): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.writableLength > 0) await new Promise((resolve) => stream.write('', resolve));
  }
  process.exit(exitCode);
}

async function execute(entry: CliCommand, command: Command): Promise<number> {
  const options = command.optsWithGlobals<CommonOptions>();
  const context = new Context(options, entry.purpose);
  try {
    // The entry's own `configure` declared these options, so they have the type that `run` expects.
    return (await entry.run(context, command.args, options as never, createParser)) ?? 0;
  } catch (error) {
    if (codeOf(error) === 'EPIPE') return BROKEN_PIPE_EXIT_CODE;
    const body = error instanceof HoldfastError ? error.toJSON() : { message: messageOf(error) };
    if (context.json) process.stderr.write(`${toJson({ error: body })}\n`);
    else context.notify(errorText(error, options));
    if (entry.passesExitCode) return EXIT.failure;
    return error instanceof UsageError ? USAGE_EXIT_CODE : 1;
  }
}

let usageExitCode: number = USAGE_EXIT_CODE;

function createParser(firstArgument?: string): Command {
  return buildParser(firstArgument, {
    run: async (entry, parsed) => exit(await execute(entry, parsed)),
    onEarlyExit(entry, error) {
      if (entry.passesExitCode) usageExitCode = EXIT.failure;
      throw error;
    },
  }).version(version(), '-V, --version', 'print the version');
}

const program = createParser(process.argv[2]);

// A closed pipe also fails the write itself, and the command handles the error there.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

// For `help UNKNOWN`, commander prints the whole list without saying what is wrong. Running the
// unknown name as a command gives a proper error.
const args = process.argv.slice(2);
const [first, topic] = args;
if (
  first === 'help' &&
  topic &&
  ![first, ...program.commands.map((each) => each.name())].includes(topic)
)
  args.splice(0, Infinity, topic);

const isInteractive = (): boolean =>
  process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb';
if (hasOnlyConnectionOptions(program, args) && isInteractive()) args.push('dashboard');

program.parseAsync(args, { from: 'user' }).catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error;
  return exit(error.exitCode === 0 ? 0 : usageExitCode);
});
