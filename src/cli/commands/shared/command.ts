// What a row of the CLI's table of commands holds.
import type { Command } from 'commander';
import type { Context } from './context.js';

/** What `run` and `wait` exit with when the status is not the child's own. */
export const EXIT = { timeout: 124, failure: 125 } as const;

export interface CliCommand<Options = never> {
  /** Its name and arguments, as commander takes them. */
  usage: string;
  summary: string;
  /** More for its help. */
  details?: string;
  examples: string[];
  /** It exits with a child's status, so its own failures are 125 and not 1. */
  passesExitCode?: boolean;
  configure?(command: Command): void;
  /** Gives the exit status, if that is not 0. */
  run(context: Context, args: string[], options: Options): Promise<number | void>;
}

/** The command line is wrong. */
export class UsageError extends Error {}
