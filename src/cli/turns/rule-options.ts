// The options of `agent run` and `agent set` that give a session its rules.
import type { Command } from 'commander';
import type { Context } from '../context.js';
import { repeated } from '../option-values.js';

export interface RuleOptions {
  allow?: string[];
  ask?: string[];
  deny?: string[];
}

export function addRuleOptions(command: Command): Command {
  return command
    .option('--allow <rule>', 'allow what fits this rule (repeatable)', repeated)
    .option('--ask <rule>', 'always ask about it (repeatable)', repeated)
    .option('--deny <rule>', 'deny it (repeatable)', repeated);
}

/** A misspelt kind is a valid rule that fits nothing. */
export function warnOfUnknownKinds(context: Context, { allow, ask, deny }: RuleOptions): void {
  for (const rule of [allow, ask, deny].flat()) {
    if (/^(?!(?:Bash|Read|Edit|Write|WebFetch)$)[A-Z]\w*$/.test(rule ?? ''))
      context.say(
        `The rule ${rule} fits only a tool of that very name. The kinds are Bash, Read, Edit and WebFetch.`,
      );
  }
}
