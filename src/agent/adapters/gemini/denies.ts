// Decides whether Gemini CLI's own policies may deny a command. Under ACP, Gemini asks without
// consulting its policies if a command repeats untrusted content, or runs a build after a build
// file was edited, and the request does not show that. Approving it automatically would bypass the
// user's deny rules. So any doubt here counts as a match, which only means that a person is asked.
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

/** An allow list in the settings denies everything else, at a priority this much lower than its own. */
const BELOW_LIST = 10;

/**
 * Gemini's patterns are RE2, which never backtracks. JavaScript's may, on text that a model wrote,
 * so they run with a timeout.
 */
const SEARCH = new Script('texts.some((text) => pattern.test(text))');
const SEARCH_MS = 100;

/** RE2 syntax that JavaScript would accept with a different meaning. */
const ONLY_RE2 = /\\[ACQPpz]|\\x\{|\[:/;

/** A request does not show these arguments in the form that Gemini's patterns see. */
const OTHER_ARGUMENTS = /description|dir_path|is_background|delay_ms/;

/** A longer line is assumed to match, since the search restarts at every word. */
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

/**
 * Whether the rule's regular expression matches one of the commands, or `undefined` if that is
 * unknown.
 */
function search({ commandRegex, argsPattern = '' }: Rule, commands: string[]): boolean | undefined {
  const source = commandRegex ? `\\x00"command":"(?:${commandRegex})` : argsPattern;
  if (ONLY_RE2.test(source) || OTHER_ARGUMENTS.test(source)) return undefined;
  const texts = commands.map((command) => `{\0"command":${JSON.stringify(command)}\0}`);
  try {
    const context = { pattern: new RegExp(source), texts };
    return SEARCH.runInNewContext(context, { timeout: SEARCH_MS }) === true;
  } catch {
    // The syntax is specific to RE2, or the search timed out.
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

/**
 * Whether higher-priority rules exempt every command in the line from a rule that denies the whole
 * shell.
 */
function isExcepted(line: string, higherRules: Rule[]): boolean {
  if (!higherRules.every(hasPattern)) return true;
  const { commands, opaque, hasEffects } = parseShellLine(line);
  if (opaque || hasEffects || commands.some(([program = '']) => runsOthers(program))) return false;
  return [line, ...commands.map((words) => words.join(' '))].every((command) =>
    higherRules.some((rule) => certainlyMatches(rule, command)),
  );
}

export function mayDeny(context: LaunchContext, settings: GeminiSettings, line: string): boolean {
  const { allowedTools, coreTools } = settings;
  const listed = [
    ...rulesOfList(allowedTools, PRIORITIES.allowed, false),
    ...rulesOfList(coreTools, PRIORITIES.core, coreTools.length > 0),
  ];
  const tiers = [
    { tier: TIERS.admin, policies: policiesAt(context, settings.adminPolicyPaths) },
    { tier: TIERS.user, policies: policiesAt(context, settings.policyPaths) },
    { tier: TIERS.user, policies: [{ rule: listed, safety_checker: [] }] },
    { tier: TIERS.extension, policies: policiesAt(context, settings.extensionPolicyPaths) },
  ];
  // Gemini skips safety checkers along with the rules, and their verdict can't be predicted.
  const checkers = tiers.flatMap(({ policies }) => policies.flatMap((each) => each.safety_checker));
  if (settings.hasChecker || checkers.some(namesShell)) return true;
  const rules = tiers.flatMap(({ tier, policies }) =>
    policies
      .flatMap((each) => each.rule)
      .filter((rule) => namesShell(rule) && rule.interactive !== false)
      .map((rule): Rule => ({ ...rule, priority: tier + rule.priority })),
  );
  const appliesInModes = ({ modes }: Rule, activeModes: string[]): boolean =>
    !modes?.length || modes.some((mode) => activeModes.includes(mode));
  const exceptions = rules.filter(
    (rule) =>
      rule.decision !== 'deny' &&
      appliesInModes(rule, ['default']) &&
      !rule.subagent &&
      !rule.toolAnnotations,
  );
  return rules.some((rule) => {
    // Gemini stays in its default mode while Holdfast emulates the other two.
    if (rule.decision !== 'deny' || !appliesInModes(rule, ['default', 'autoEdit', 'yolo']))
      return false;
    if (hasPattern(rule)) return mayMatch(rule, line);
    const higherRules = exceptions.filter(({ priority }) => priority > rule.priority);
    return !isExcepted(line, higherRules);
  });
}
