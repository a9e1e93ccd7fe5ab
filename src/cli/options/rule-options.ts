// The permission-rule options of `agent run` and `agent set`.
import type { Command } from 'commander';
import { findProgram } from '../../system/find-program.js';
import type { Notices } from '../io/output.js';
import { collectValues } from './option-values.js';

export interface RuleOptions {
  allow?: string[];
  ask?: string[];
  deny?: string[];
}

export function addRuleOptions(command: Command): Command {
  return command
    .option(
      '--allow <rule>',
      'allow matching actions, such as "Bash(git *)" (repeatable)',
      collectValues,
    )
    .option('--ask <rule>', 'always ask about matching actions (repeatable)', collectValues)
    .option('--deny <rule>', 'deny matching actions (repeatable)', collectValues);
}

const RULE_KIND = /^(?:bash|read|edit|write|webfetch)$/i;

/**
 * Catches rules that are valid as tool names but probably match nothing. Warns about a misspelt
 * kind, and extends an ask or deny rule that names a program to cover its shell command.
 */
export function interpretRules(output: Notices, { allow, ask, deny }: RuleOptions): RuleOptions {
  for (const rule of [allow, ask, deny].flat()) {
    if (/^(?!(?:Bash|Read|Edit|Write|WebFetch)$)[A-Z]\w*$/.test(rule ?? ''))
      output.notify(
        `The rule ${rule} matches only a tool with exactly that name. Did you mean Bash, Read, Edit or WebFetch?`,
      );
  }
  const withCommand = (rule: string): string[] => {
    if (!/^[\w.-]+$/.test(rule) || RULE_KIND.test(rule) || !findProgram(rule, process.env.PATH))
      return [rule];
    output.notify(`${rule} is also a command, so Bash(${rule} *) is added to the rule.`);
    return [rule, `Bash(${rule} *)`];
  };
  return { allow, ask: ask?.flatMap(withCommand), deny: deny?.flatMap(withCommand) };
}
