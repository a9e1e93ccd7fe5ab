// Whether Gemini CLI's own policies may deny a command. Under ACP it asks without consulting them if a
// command repeats untrusted content, or builds after a build file was edited, and nothing in the request
// shows that. So each doubt here counts as a match, which only has a person asked.
import { Script } from 'node:vm';
import { parseShellLine } from '../../policy/shell-line.js';
import { runsOthers } from '../../policy/shell-rule.js';
import type { LaunchContext } from '../adapter.js';
import {
  currentName,
  hasPattern,
  policiesAt,
  PRIORITIES,
  readEntry,
  SHELL,
  type Rule,
} from './rules.js';
import type { GeminiSettings } from './settings.js';

/** A rule of a higher tier outranks every priority of a lower one. */
const TIERS = { extension: 0, user: 1000, admin: 2000 };

/** What a list in the settings does not name is denied this far below its priority. */
const BELOW_LIST = 10;

/** Gemini's patterns are RE2's, which never backtrack. Here one might, on text that a model wrote. */
const SEARCH = new Script('texts.some((text) => pattern.test(text))');
const SEARCH_MS = 100;

/** JavaScript would accept these, with another meaning. */
const ONLY_RE2 = /\\[ACQPpz]|\\x\{|\[:/;

/** A request does not show these arguments as Gemini's patterns see them. */
const OTHER_ARGUMENTS = /description|dir_path|is_background|delay_ms/;

/** A longer line is not searched for a regular expression, since each word begins a text to search. */
const MAX_SEARCHED_LENGTH = 4096;

function namesShell({
  toolName,
  mcpName,
}: Pick<Rule, 'toolName'> & { mcpName?: unknown }): boolean {
  return !mcpName && [toolName].flat().some((name) => [SHELL, '*'].includes(currentName(name)));
}

function rulesOfList(entries: string[], priority: number, deniesRest: boolean): Rule[] {
  const allows = entries.map((entry): Rule => ({
    ...readEntry(entry),
    decision: 'allow',
    priority,
  }));
  return deniesRest || allows.some(hasPattern)
    ? [...allows, { toolName: SHELL, decision: 'deny', priority: priority - BELOW_LIST }]
    : allows;
}

/** Returns nothing if it can't be told whether the rule's expression matches one of the commands. */
function search({ commandRegex, argsPattern = '' }: Rule, commands: string[]): boolean | undefined {
  const source = commandRegex ? `\\x00"command":"(?:${commandRegex})` : argsPattern;
  if (ONLY_RE2.test(source) || OTHER_ARGUMENTS.test(source)) return undefined;
  const texts = commands.map((command) => `{\0"command":${JSON.stringify(command)}\0}`);
  try {
    const context = { pattern: new RegExp(source), texts };
    return SEARCH.runInNewContext(context, { timeout: SEARCH_MS }) === true;
  } catch {
    // The syntax is RE2's alone, or the time is up.
    return undefined;
  }
}

function unquoted(text: string): string {
  return text.replace(/\\\n|["'\\]/g, '').replace(/\s+/g, ' ');
}

/** Gemini also looks inside wrappers and substitutions, so a command may begin at any word. */
function mayMatch(rule: Rule, line: string): boolean {
  if (rule.commandPrefix) {
    const words = (text: string): string =>
      ` ${text
        .split(/[^\w.-]+/)
        .join(' ')
        .trim()} `;
    return [rule.commandPrefix]
      .flat()
      .some((prefix) =>
        [String, unquoted].some(
          (form) => !/\w/.test(prefix) || words(form(line)).includes(words(form(prefix))),
        ),
      );
  }
  if (line.length > MAX_SEARCHED_LENGTH) return true;
  const pieces = [line, unquoted(line)].flatMap((text) => [text, ...text.split(/[;&|()`\n]/)]);
  const commands = pieces.flatMap((piece) =>
    [...piece.matchAll(/[^\s;&|()`'"/]+|\//g)].map(({ index }) => piece.slice(index).trimEnd()),
  );
  return search(rule, [line, ...commands]) !== false;
}

function certainlyMatches(rule: Rule, command: string): boolean {
  if (!rule.commandPrefix) return search(rule, [command]) === true;
  return [rule.commandPrefix].flat().some((prefix) => `${command} `.startsWith(`${prefix} `));
}

/** Whether rules that outrank a deny of the whole shell take every command of the line out of it. */
function isExcepted(line: string, above: Rule[]): boolean {
  if (!above.every(hasPattern)) return true;
  const { commands, opaque, hasEffects } = parseShellLine(line);
  if (opaque || hasEffects || commands.some(([program = '']) => runsOthers(program))) return false;
  return [line, ...commands.map((words) => words.join(' '))].every((command) =>
    above.some((rule) => certainlyMatches(rule, command)),
  );
}

export function mayDeny(start: LaunchContext, settings: GeminiSettings, line: string): boolean {
  const { allowedTools, coreTools } = settings;
  const listed = [
    ...rulesOfList(allowedTools, PRIORITIES.allowed, false),
    ...rulesOfList(coreTools, PRIORITIES.core, coreTools.length > 0),
  ];
  const tiers = [
    { tier: TIERS.admin, policies: policiesAt(start, settings.adminPolicyPaths) },
    { tier: TIERS.user, policies: policiesAt(start, settings.policyPaths) },
    { tier: TIERS.user, policies: [{ rule: listed, safety_checker: [] }] },
    { tier: TIERS.extension, policies: policiesAt(start, settings.extensionPolicyPaths) },
  ];
  // A checker is skipped with the rules, and its verdict can't be foreseen.
  const checkers = tiers.flatMap(({ policies }) => policies.flatMap((each) => each.safety_checker));
  if (settings.hasChecker || checkers.some(namesShell)) return true;
  const rules = tiers.flatMap(({ tier, policies }) =>
    policies
      .flatMap((each) => each.rule)
      .filter((rule) => namesShell(rule) && rule.interactive !== false)
      .map((rule): Rule => ({ ...rule, priority: tier + rule.priority })),
  );
  const holdsIn = ({ modes }: Rule, wanted: string[]): boolean =>
    !modes?.length || modes.some((mode) => wanted.includes(mode));
  const exceptions = rules.filter(
    (rule) =>
      rule.decision !== 'deny' &&
      holdsIn(rule, ['default']) &&
      !rule.subagent &&
      !rule.toolAnnotations,
  );
  return rules.some((rule) => {
    // Gemini stays in its default mode while Holdfast stands in for the other two.
    if (rule.decision !== 'deny' || !holdsIn(rule, ['default', 'autoEdit', 'yolo'])) return false;
    if (hasPattern(rule)) return mayMatch(rule, line);
    const above = exceptions.filter(({ priority }) => priority > rule.priority);
    return !isExcepted(line, above);
  });
}
