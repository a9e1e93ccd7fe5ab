// The options of `agent run` and `agent set` that give a session its rules.
import type { Command } from 'commander';
import { findProgram } from '../../system/find-program.js';
import type { Context } from '../commands/shared/context.js';
import { collectValues } from './option-values.js';

export interface RuleOptions {
  allow?: string[];
  ask?: string[];
  deny?: string[];
}

export function addRuleOptions(command: Command): Command {
  return command
    .option('--allow <rule>', 'allow what fits this rule (repeatable)', collectValues)
    .option('--ask <rule>', 'always ask about it (repeatable)', collectValues)
    .option('--deny <rule>', 'deny it (repeatable)', collectValues);
}

const KINDS = /^(?:bash|read|edit|write|webfetch)$/i;

/** A misspelt kind, or a program's name, is a valid rule for a tool, and would fit nothing. */
export function interpretRules(context: Context, { allow, ask, deny }: RuleOptions): RuleOptions {
  for (const rule of [allow, ask, deny].flat()) {
    if (/^(?!(?:Bash|Read|Edit|Write|WebFetch)$)[A-Z]\w*$/.test(rule ?? ''))
      context.notify(
        `The rule ${rule} fits only a tool of that very name. The kinds are Bash, Read, Edit and WebFetch.`,
      );
  }
  const withCommand = (rule: string): string[] => {
    if (!/^[\w.-]+$/.test(rule) || KINDS.test(rule) || !findProgram(rule, process.env.PATH))
      return [rule];
    context.notify(`${rule} is also a command, so Bash(${rule} *) is added to the rule.`);
    return [rule, `Bash(${rule} *)`];
  };
  return { allow, ask: ask?.flatMap(withCommand), deny: deny?.flatMap(withCommand) };
}
