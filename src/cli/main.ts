// The `holdfast` program: builds the parser from the table of commands, and runs one.
import { Command, CommanderError, Option } from 'commander';
import { toJson } from '../protocol/codec.js';
import { codeOf, HoldfastError, messageOf } from '../protocol/errors.js';
import { version } from '../system/installation.js';
import { exitCodeForSignal } from '../system/signals.js';
import { EXIT, UsageError, type CliCommand } from './commands/shared/command.js';
import { COMMANDS, GROUPS } from './command-table.js';
import { Context, type CommonOptions } from './commands/shared/context.js';
import { inCommands } from './io/error-text.js';
import { parseCaller } from './options/option-values.js';

const USAGE_STATUS = 2;
const BROKEN_PIPE_STATUS = exitCodeForSignal('SIGPIPE');

function addCommonOptions(command: Command): Command {
  const options = [
    new Option('--json', 'print each result as a line of JSON'),
    new Option('--config <file>', 'the config file'),
    new Option('--home <directory>', 'the state directory'),
    new Option('--nats <url>', 'use this NATS server, and not the local services'),
    new Option('--url <url>', 'use this gateway'),
    new Option('--token <token>', 'with this token; HOLDFAST_TOKEN hides it from other users'),
    new Option('--owner <name>', "whose sessions (default: the user's name)"),
    new Option(
      '--as <caller>',
      'who is calling, for leases: human[:NAME] or agent[:NAME]',
    ).argParser(parseCaller),
  ];
  for (const option of options) command.addOption(option.helpGroup('Common options:'));
  return command;
}

/** What is still queued for a pipe would be lost in an exit. */
async function exit(status: number): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.writableLength > 0) await new Promise((resolve) => stream.write('', resolve));
  }
  process.exit(status);
}

async function execute(row: CliCommand, command: Command): Promise<number> {
  const options = command.optsWithGlobals<CommonOptions>();
  const context = new Context(options);
  try {
    // The row's own `configure` declared these options.
    return (await row.run(context, command.args, options as never)) ?? 0;
  } catch (error) {
    if (codeOf(error) === 'EPIPE') return BROKEN_PIPE_STATUS;
    const body = error instanceof HoldfastError ? error.toJSON() : { message: messageOf(error) };
    if (context.json) process.stderr.write(`${toJson({ error: body })}\n`);
    else context.notify(inCommands(messageOf(error)));
    if (row.passesExitCode) return EXIT.failure;
    return error instanceof UsageError ? USAGE_STATUS : 1;
  }
}

const program = addCommonOptions(new Command('holdfast'))
  .description('Keeps terminals running, and every byte that they print, whatever is killed.')
  .version(version())
  .enablePositionalOptions()
  .exitOverride()
  .addHelpText(
    'after',
    '\nBegin with:  holdfast run -- make test\nEach command has --help, with examples.',
  );

let usageStatus: number = USAGE_STATUS;

function addCommand(usage: string): Command {
  const [name, summary] =
    Object.entries(GROUPS).find(([each]) => usage.startsWith(`${each} `)) ?? [];
  if (!name || !summary) return program.command(usage);
  const group =
    program.commands.find((each) => each.name() === name) ??
    addCommonOptions(program.command(name).summary(summary));
  return group.command(usage.slice(name.length + 1));
}

/** Building every command's parser takes longer than most commands do. */
const named = COMMANDS.filter(({ usage }) => usage.split(' ')[0] === process.argv[2]);

for (const row of named.length > 0 ? named : COMMANDS) {
  const command = addCommand(row.usage).summary(row.summary);
  command.description(
    [`${row.summary.replace(/^./, (first) => first.toUpperCase())}.`, row.details ?? ''].join(' '),
  );
  row.configure?.(command);
  addCommonOptions(command)
    .addHelpText('after', `\nExamples:\n${row.examples.map((line) => `  ${line}`).join('\n')}`)
    .exitOverride((error) => {
      if (row.passesExitCode) usageStatus = EXIT.failure;
      throw error;
    })
    .action(async () => exit(await execute(row, command)));
}

// A reader that has gone shows as a failed write, which each command deals with.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

// Commander's own `help` answers an unknown name with the whole list, and no word of what is wrong.
const args = process.argv.slice(2);
const [first, topic] = args;
if (
  first === 'help' &&
  topic &&
  ![first, ...program.commands.map((each) => each.name())].includes(topic)
)
  args.splice(0, Infinity, topic);

program.parseAsync(args, { from: 'user' }).catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error;
  return exit(error.exitCode === 0 ? 0 : usageStatus);
});
