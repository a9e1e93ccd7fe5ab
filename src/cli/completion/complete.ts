// Works out what can follow the words of a command line, from the parser's own definitions.
import type { Argument, Command, Option } from 'commander';
import { suggestedValues } from './suggested-values.js';

export interface Candidate {
  word: string;
  description: string;
}

/** What only the services know. `stem` is the text before the value, as in `--label=`. */
export interface Lookup {
  kind: 'sessions' | 'labels';
  /** The names of the command and its parents, such as `agent attach`. */
  command: string;
  stem: string;
  prefix: string;
  /** The values of the options and arguments so far. Options are by their attribute names. */
  options: Record<string, string>;
  operands: string[];
}

export type Completion =
  { kind: 'words'; candidates: Candidate[] } | { kind: 'files' | 'directories' } | Lookup;

type ValueKind = Lookup['kind'] | 'files' | 'directories';

/** What an argument or an option's value is, by the name that its definition gives it. */
const KINDS_BY_NAME = new Map<string, ValueKind>([
  ['session', 'sessions'],
  ['sessions', 'sessions'],
  ['worktree', 'sessions'],
  ['worktrees', 'sessions'],
  ['directory', 'directories'],
  ['file', 'files'],
  ['path', 'files'],
  ['source', 'files'],
  ['program', 'files'],
]);

interface Position {
  command: Command;
  options: Record<string, string>;
  operands: string[];
  /** The option whose value comes next. */
  pending?: Option;
  optionsEnded: boolean;
}

function visibleOptions(command: Command): Option[] {
  return command.createHelp().visibleOptions(command);
}

function findOption(command: Command, flag: string): Option | undefined {
  return command.options.find(({ short, long }) => flag === short || flag === long);
}

/** Reads `--name`, `--name=value`, `-abc` or `-avalue`. */
function readOption(position: Position, word: string): void {
  const take = (option: Option | undefined, value: string | undefined): void => {
    if (!option?.required) return;
    if (value === undefined) position.pending = option;
    else position.options[option.attributeName()] = value;
  };
  const [flag = '', value] = word.split(/=(.*)/s);
  if (word.startsWith('--')) return take(findOption(position.command, flag), value);
  for (let at = 1; at < word.length; at++) {
    const option = findOption(position.command, `-${word[at]}`);
    if (option?.required) return take(option, word.slice(at + 1) || undefined);
  }
}

function argumentAt({ command, operands }: Position): Argument | undefined {
  const last = command.registeredArguments.at(-1);
  return command.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
}

function positionAfter(program: Command, words: string[]): Position {
  const position: Position = { command: program, options: {}, operands: [], optionsEnded: false };
  for (const word of words) {
    const { command, pending, operands, optionsEnded } = position;
    const subcommand = command.commands.find((each) => each.name() === word);
    position.pending = undefined;
    if (pending) position.options[pending.attributeName()] = word;
    else if (word === '--' && !optionsEnded) position.optionsEnded = true;
    else if (/^-./.test(word) && !optionsEnded) readOption(position, word);
    else if (subcommand && operands.length === 0) position.command = subcommand;
    // `help` is followed by the name of a command.
    else if (word !== 'help' || command.commands.length === 0) {
      // What follows a program's name is that program's own arguments.
      position.optionsEnded ||= argumentAt(position)?.name() === 'program';
      operands.push(word);
    }
  }
  return position;
}

function pathOf(command: Command): string {
  return command.parent?.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}

function kindOfOption(option: Option): ValueKind | undefined {
  // A command that starts something sets labels, and the others select by them.
  if (option.long === '--label')
    return /\b(?:select|only)\b/.test(option.description) ? 'labels' : undefined;
  return KINDS_BY_NAME.get(/<(\w+)>/.exec(option.flags)?.[1] ?? '');
}

/** `words` follow the program's name. The last of them, which may be empty, is to be completed. */
export function complete(program: Command, words: string[]): Completion {
  const current = words.at(-1) ?? '';
  const position = positionAfter(program, words.slice(0, -1));
  const { command, options, operands, pending, optionsEnded } = position;
  const among = (candidates: Candidate[]): Completion => ({
    kind: 'words',
    candidates: candidates.filter(({ word }) => word.startsWith(current)),
  });
  const value = (
    choices: readonly string[] | undefined,
    kind: ValueKind | undefined,
    stem = '',
  ): Completion => {
    if (choices || !kind)
      return among((choices ?? []).map((each) => ({ word: stem + each, description: '' })));
    if (kind === 'files' || kind === 'directories') return { kind };
    const prefix = current.slice(stem.length);
    return { kind, command: pathOf(command), stem, prefix, options, operands };
  };

  const [, flag] = (!pending && !optionsEnded && /^(--[^=]+)=/.exec(current)) || [];
  const option = flag ? findOption(command, flag) : pending;
  if (option) return value(option.argChoices, kindOfOption(option), flag && `${flag}=`);
  if (current.startsWith('-') && !optionsEnded)
    return among(
      visibleOptions(command).map(({ long, short, description }) => ({
        word: long ?? short ?? '',
        description,
      })),
    );
  if (command.commands.length > 0 && operands.length === 0) {
    const help = command.createHelp();
    return among(
      help.visibleCommands(command).map((each) => ({
        word: each.name(),
        description: help.subcommandDescription(each),
      })),
    );
  }
  const argument = argumentAt(position);
  const choices = argument && (argument.argChoices ?? suggestedValues.get(argument));
  return value(choices, KINDS_BY_NAME.get(argument?.name() ?? ''));
}
