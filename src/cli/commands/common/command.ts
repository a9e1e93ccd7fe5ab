// The type of one entry in the command table.
import type { Command } from 'commander';
import type { Purpose } from '../../partial-names.js';
import type { Context } from './context.js';

export interface CliCommand<Options = never> {
  /** The command's name and arguments, in commander's syntax. */
  usage: string;
  /** One lower-case line for the list of commands. */
  summary: string;
  /** Further text for the command's own help. */
  details?: string;
  examples: string[];
  /** Set if the command exits with a program's exit code. Its own failures then exit with 125. */
  passesExitCode?: boolean;
  /** What the command does to a session that it is given, which limits guessing. Default: `change`. */
  purpose?: Purpose;
  /** Declares the command's options. */
  configure?(command: Command): void;
  /** Returns the exit code, or nothing for 0. `wholeParser` builds the parser of every command. */
  run(
    context: Context,
    args: string[],
    options: Options,
    wholeParser: () => Command,
  ): Promise<number | void>;
}
