// Suggests the narrowest `allow` rules that cover a tool call, for the "Always allow" answer.
import { dirname } from 'node:path';
import { parseRule } from '../../protocol/permission-rule.js';
import { hostOf, type Subject } from './decide.js';
import { isEditable, resolvePath } from './paths.js';
import { parseShellLine, UNKNOWN } from './shell-line.js';

const MAX_RULES = 5;
const MAX_RULE_LENGTH = 512;

/** Commands whose further arguments change only what they operate on, not what they do. */
const WITH_ANY_ARGUMENTS =
  /^(?:git (?:status|add|commit|show|blame)|(?:npm|pnpm|yarn|bun) test|(?:cargo|go) (?:test|build|check|vet|fmt))$/;

function ruleForCommand(words: string[]): string | undefined {
  const start = words.slice(0, 2).join(' ');
  if (WITH_ANY_ARGUMENTS.test(start)) return `Bash(${start} *)`;
  // A literal star can't be expressed, because in a pattern it matches any text.
  if (words.some((word) => word.includes(UNKNOWN) || word.includes('*'))) return undefined;
  const quoted = words.map((word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : word.includes('"') ? `'${word}'` : `"${word}"`,
  );
  return `Bash(${quoted.join(' ')})`;
}

function rulesFor(subject: Subject, directory: string): (string | undefined)[] {
  const { name, kind, command = '', paths = [], url } = subject;
  if (kind === 'execute') return parseShellLine(command).commands.map(ruleForCommand);
  if (kind === 'fetch') return [hostOf(url) && `WebFetch(domain:${hostOf(url)})`];
  const reads = kind === 'read' || kind === 'search';
  if (!reads && !['edit', 'delete', 'move'].includes(kind))
    return [name === kind ? undefined : name];
  return paths.map((path) => {
    if (!reads && isEditable(path, directory)) return 'Edit(./**)';
    const resolved = resolvePath(path, directory);
    return resolved && dirname(resolved) !== resolved
      ? `${reads ? 'Read' : 'Edit'}(${resolved})`
      : undefined;
  });
}

/** Returns `undefined` if the calls can't be covered by a few valid rules. */
export function suggestRules(subjects: Subject[], directory: string): string[] | undefined {
  const all = [...new Set(subjects.flatMap((subject) => rulesFor(subject, directory)))];
  const rules = all.flatMap((rule) =>
    rule && rule.length <= MAX_RULE_LENGTH && parseRule(rule) ? rule : [],
  );
  return rules.length === all.length && rules.length > 0 && rules.length <= MAX_RULES
    ? rules
    : undefined;
}
