// The policy files that have Gemini CLI ask about what a session's rules name.
//
// Gemini goes by the first rule that matches, from the highest priority down, and at equal priorities in
// the order of its files. A rule that asks, above all of the user's, would therefore undo the user's
// denies. So Holdfast's have the lowest priority, and each of the user's that would come first and let a
// named tool run gets a twin that asks.
import { stringify } from 'smol-toml';
import { HoldfastError, quote } from '../../../protocol/errors.js';
import type { PermissionRule } from '../../../protocol/permission-rule.js';
import { SECRET_WORDS } from '../../../workspace/secret-files.js';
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

const EDITS = ['write_file', 'replace'];
const ANY_MCP_TOOL = 'mcp_*';
const ANY_DISCOVERED_TOOL = 'discovered_tool_*';

const TOOLS_NAMED = new Map([
  ['bash', [SHELL]],
  ['read', ['read_file', 'list_directory', 'glob', 'grep_search', 'read_mcp_resource']],
  ['edit', EDITS],
  ['write', EDITS],
  ['webfetch', ['web_fetch']],
  // It always asks about this one, and denies it outside plan mode.
  ['exit_plan_mode', []],
]);

const HIGHEST = 999;
const LOWEST = 0;

/** Matches any arguments. Under a rule with no pattern, it runs commands that it takes for harmless unasked. */
const ANY_ARGUMENTS = '.';

/** Gemini's names for the tools that the rules name. A rule for MCP tools stays as it is. */
export function toolsNamed(rules: PermissionRule[]): string[] {
  return rules.flatMap((rule) => {
    if (rule.kind === 'shell') return SHELL;
    if (rule.kind === 'domain') return 'web_fetch';
    const name = rule.name.toLowerCase();
    return TOOLS_NAMED.get(name) ?? name;
  });
}

function askRule(rule: Partial<Rule> & Pick<Rule, 'toolName'>): Rule {
  const pattern = !hasPattern(rule) && { argsPattern: ANY_ARGUMENTS };
  return { priority: LOWEST, ...rule, ...pattern, decision: 'ask_user' };
}

function isNamed(name: string, tools: string[]): boolean {
  if (name === '*') return tools.length > 0;
  const family = name.replace(/(?<=^mcp_|^discovered_tool_).*/, '*');
  return tools.includes(family) || tools.includes(currentName(name));
}

function appliesTo({ toolName, mcpName }: Rule, tools: string[]): boolean {
  if (mcpName) return tools.includes(ANY_MCP_TOOL);
  return [toolName].flat().some((name) => isNamed(name, tools));
}

function runsWithoutAsking(rule: Rule, tools: string[]): boolean {
  if (rule.decision === 'allow') return appliesTo(rule, tools);
  const shell = tools.filter((tool) => tool === SHELL);
  return rule.decision === 'ask_user' && !hasPattern(rule) && appliesTo(rule, shell);
}

/** The denies are repeated, so that they keep their place among rules of the same priority. */
function shadowRules(rules: Rule[], tools: string[]): Rule[] {
  return rules.flatMap((rule) => {
    if (runsWithoutAsking(rule, tools)) return askRule(rule);
    return rule.decision === 'deny' ? rule : [];
  });
}

function shadowRulesOfSettings(settings: GeminiSettings, tools: string[]): Rule[] {
  const twins = (entries: string[], priority: number, modes?: string[]): Rule[] =>
    entries
      .map(readEntry)
      .filter(({ toolName }) => isNamed(toolName, tools))
      .map((entry) => askRule({ ...entry, priority, modes }));
  const servers = settings.allowedServers.map((name) =>
    name === '*' ? ANY_MCP_TOOL : `mcp_${name}_*`,
  );
  return [
    ...twins(settings.confirmedTools, PRIORITIES.confirmed),
    ...twins(settings.allowedTools, PRIORITIES.allowed),
    ...twins(settings.coreTools, PRIORITIES.core, ['default']),
    ...twins(servers, PRIORITIES.servers, ['default']),
  ];
}

/** Extensions' rules rank below every one of Holdfast's, unless they are repeated ahead of those. */
function extensionDenies(start: LaunchContext, settings: GeminiSettings): Rule[][] {
  return policiesAt(start, settings.extensionPolicyPaths).map(({ rule: rules }) =>
    rules
      .filter(({ decision }) => decision === 'deny')
      .map((rule) => ({ ...rule, priority: LOWEST })),
  );
}

/** No twin can come before an administrator's rule, or one in a policy that the definition's arguments name. */
function checkOutranking(start: LaunchContext, settings: GeminiSettings, tools: string[]): void {
  const admins = policiesAt(start, settings.adminPolicyPaths).find(({ rule: rules }) =>
    rules.some((rule) => runsWithoutAsking(rule, tools)),
  );
  if (admins)
    throw new HoldfastError(
      'forbidden',
      `The administrator's policy ${quote(admins.path)} has Gemini CLI run unasked a tool that one of the session's rules names. Remove that rule, or have the policy changed.`,
    );
  const given = policiesAt(start, settings.givenPolicyPaths).find(({ rule: rules }) =>
    rules.some(
      (rule) =>
        runsWithoutAsking(rule, tools) || (rule.decision === 'allow' && rule.priority === HIGHEST),
    ),
  );
  if (given)
    throw new HoldfastError(
      'forbidden',
      `The policy ${quote(given.path)}, which the definition of Gemini CLI names with --policy, would overrule the session's rules or its plan mode. Name it in Gemini's setting policyPaths instead.`,
    );
}

function mayName(rule: string, server: string): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[^a-z\d*]/g, '_');
  const [wanted, prefix] = [plain(rule), plain(`mcp__${server}__`)];
  return (
    `${wanted}__`.startsWith(prefix) ||
    (wanted.endsWith('*') && prefix.startsWith(wanted.slice(0, -1)))
  );
}

function denyRules(start: LaunchContext, settings: GeminiSettings): Rule[] {
  return [
    // It reports no tool of a sub-agent, and one that needs an approval waits for ever.
    { toolName: 'invoke_agent' },
    // It would show the URL, and fetch those in the prompt.
    { toolName: 'web_fetch', argsPattern: '\\x00"prompt":.*\\x00"url":' },
    ...settings.excludedTools.filter(Boolean).map((toolName) => ({ toolName })),
    ...settings.trustedServers
      .filter((server) => start.requirements.some((rule) => mayName(rule, server)))
      .map((mcpName) => ({ toolName: '*', mcpName })),
  ].map((rule) => ({ ...rule, decision: 'deny', priority: HIGHEST }));
}

/** The user's allow lists rank above Gemini's own rules for plan mode, so these restore them. */
function planRules(settings: GeminiSettings, userAllows: (tool: string) => boolean): Rule[] {
  // There they can write only the plan, which a twin would have it ask about.
  const edits = settings.hasPlanDirectory ? [] : EDITS;
  const rules = [
    ...[SHELL, ANY_MCP_TOOL].map((toolName) => ({ toolName, decision: 'deny' as const })),
    ...edits.map((toolName) => ({ toolName, decision: 'allow' as const })),
    { toolName: 'exit_plan_mode', decision: 'ask_user' as const },
  ];
  return rules
    .filter(({ toolName }) => userAllows(toolName))
    .map((rule) => ({ ...rule, priority: HIGHEST, modes: ['plan'] }));
}

function askRules(start: LaunchContext, settings: GeminiSettings, tools: string[]): Rule[] {
  // Plan mode denies these, or has them write only its plan, which by default is outside the repository.
  const notInPlan = [SHELL, ANY_MCP_TOOL, ...(settings.hasPlanDirectory ? [] : EDITS)];
  // A repository can have git run a program. Gemini asks about git only where it has no trust.
  const git = { toolName: SHELL, argsPattern: '\\x00"command":"[^\\x00]*(?i:git)' };
  const words = SECRET_WORDS.map((word) => `\\${word}`).join('|');
  const secrets = { toolName: SHELL, argsPattern: `\\x00"command":"[^\\x00]*(?:${words})` };
  return [
    { ...secrets, modes: ['default'] },
    ...tools.map((toolName) => ({
      toolName,
      modes: notInPlan.includes(toolName) ? ['default'] : undefined,
    })),
    ...(start.trusted ? [] : [{ ...git, modes: ['default'] }]),
  ].map(askRule);
}

/** Returns the files to write, and every path of policies in the order in which Gemini must load them. */
export function policiesFor(
  start: LaunchContext,
  settings: GeminiSettings,
): { files: Record<string, string>; paths: string[] } {
  const tools = [
    ...new Set(start.requirements.map((name) => (name.startsWith('mcp__') ? ANY_MCP_TOOL : name))),
  ];
  checkOutranking(start, settings, tools);
  const usersFiles = policiesAt(start, settings.policyPaths).map(({ rule }) => rule);
  const userAllows = (tool: string): boolean =>
    usersFiles.flat().some((rule) => runsWithoutAsking(rule, [tool])) ||
    shadowRulesOfSettings(settings, [tool]).some(({ modes }) => !modes);
  // No rule can deny all of these in plan mode, so Holdfast is asked about them.
  const twinned = settings.discoversTools ? [...tools, ANY_DISCOVERED_TOOL] : tools;
  // Gemini skips all of a file that has a mistake, so the user's rules share none with others.
  const before = [
    [...denyRules(start, settings), ...planRules(settings, userAllows)],
    ...(twinned.length > 0 ? usersFiles : []).map((rules) => shadowRules(rules, twinned)),
  ];
  const after = [
    ...extensionDenies(start, settings),
    [...shadowRulesOfSettings(settings, twinned), ...askRules(start, settings, tools)],
  ];
  const files = [...before, ...after].map(
    (rule, at) => [`policy-${at}.toml`, stringify({ rule })] as const,
  );
  const paths = files
    .map(([name]) => `${start.directory}/${name}`)
    .toSpliced(before.length, 0, ...settings.policyPaths);
  const unusable = paths.find((path) => path.includes(','));
  if (unusable)
    throw new HoldfastError(
      'startup_failed',
      `Gemini CLI can't be given the policies in ${quote(unusable)}, since it splits a path at each comma.`,
    );
  return { files: Object.fromEntries(files), paths };
}
