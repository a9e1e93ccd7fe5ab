// Builds the command-line parser and its help from the command table.
import { Command, Option, type CommanderError } from 'commander';
import { PARENT_SUMMARIES, SECTIONS } from '../../command-table.js';
import { parseCaller } from '../../options/option-values.js';
import type { CliCommand } from './command.js';

const DESCRIPTION =
  'Runs terminals and coding agents in sessions that survive disconnects, crashes and restarts.';

const CLOSING_HELP = `
Refer to a session by its name or its id, or by the first few characters of either.
To close or delete a session, give its whole name.
Durations take a unit: 500ms, 30s, 5m, 2h, 7d.

Get started:  holdfast run -- make test
More help:    holdfast <command> --help`;

interface Handlers {
  run(entry: CliCommand, parsed: Command): Promise<void>;
  /** Called after commander has printed a command's help or a usage error. Must not return. */
  onEarlyExit(entry: CliCommand, error: CommanderError): never;
}

function addCommonOptions(command: Command): Command {
  const options = [
    new Option('--json', 'print each result as one line of JSON'),
    new Option('--config <file>', 'use this config file'),
    new Option('--home <directory>', 'use this state directory'),
    new Option('--nats <url>', 'connect to this NATS server, not the local services'),
    new Option('--url <url>', 'connect to this gateway, not the local services'),
    new Option('--token <token>', 'gateway token (safer: set HOLDFAST_TOKEN)'),
    new Option('--owner <name>', "use this owner's sessions (default: your user name)"),
    new Option('--as <caller>', 'act as human[:NAME] or agent[:NAME], for leases').argParser(
      parseCaller,
    ),
  ];
  for (const option of options) command.addOption(option.helpGroup('Common options:'));
  return command;
}

/** Whether the arguments name no command, and at most say which services to use, and as whom. */
export function hasOnlyConnectionOptions(program: Command, args: string[]): boolean {
  const takeValues = program.options.filter(({ required }) => required).map(({ long }) => long);
  let at = 0;
  while (takeValues.includes(args[at]?.replace(/=.*/s, '') ?? ''))
    at += args[at]?.includes('=') ? 1 : 2;
  return at === args.length;
}

function asSentence(summary: string): string {
  return `${summary.replace(/^./, (first) => first.toUpperCase())}.`;
}

function firstWord(usage: string): string {
  return usage.replace(/ .*/, '');
}

function addCommand(program: Command, usage: string, heading: string): Command {
  const name = firstWord(usage);
  const summary = PARENT_SUMMARIES[name];
  if (!summary) return program.command(usage).helpGroup(heading);
  const parent =
    program.commands.find((each) => each.name() === name) ??
    addCommonOptions(
      program.command(name).helpGroup(heading).summary(summary).description(asSentence(summary)),
    );
  return parent.command(usage.slice(name.length + 1));
}

/**
 * If `firstArgument` names a command, only that command is added, because building the parsers of
 * all of them takes longer than running most.
 */
export function buildParser(firstArgument: string | undefined, handlers: Handlers): Command {
  const program = addCommonOptions(new Command('holdfast'))
    .description(DESCRIPTION)
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .helpOption('-h, --help', 'show this help')
    .addHelpText('after', CLOSING_HELP);
  const all = Object.entries(SECTIONS).flatMap(([heading, entries]) =>
    entries.map((entry) => ({ heading, entry })),
  );
  const named = all.filter(({ entry }) => firstWord(entry.usage) === firstArgument);
  for (const { heading, entry } of named.length > 0 ? named : all) {
    const { usage, summary, details, examples } = entry;
    const command = addCommand(program, usage, heading)
      .summary(summary)
      .description([asSentence(summary), details].filter(Boolean).join('\n\n'));
    entry.configure?.(command);
    addCommonOptions(command)
      .addHelpText('after', `\nExamples:\n${examples.map((line) => `  ${line}`).join('\n')}`)
      .exitOverride((error) => handlers.onEarlyExit(entry, error))
      .action(() => handlers.run(entry, command));
  }
  return program;
}
