// Builds the policy files that make Gemini CLI ask about everything that a session's rules cover.
//
// Gemini uses the first matching rule, by descending priority and then in file order. An ask rule
// above all of the user's rules would therefore override the user's denies. So Holdfast's rules
// have the lowest priority. Each user rule that would win and let a covered tool run gets a
// "shadow": a copy with the same priority that asks, and is loaded first.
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
  // Gemini always asks about this tool, and denies it outside plan mode.
  ['exit_plan_mode', []],
]);

const HIGHEST = 999;
const LOWEST = 0;

/**
 * Matches any arguments. Under a rule with no pattern, Gemini runs commands it considers harmless
 * without asking.
 */
const ANY_ARGUMENTS = '.';

/**
 * Returns Gemini's names for the tools that the rules cover. A rule for MCP tools is left
 * unchanged.
 */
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

/** Deny rules are copied too, so that they keep their order among rules of the same priority. */
function shadowRules(rules: Rule[], tools: string[]): Rule[] {
  return rules.flatMap((rule) => {
    if (runsWithoutAsking(rule, tools)) return askRule(rule);
    return rule.decision === 'deny' ? rule : [];
  });
}

function shadowRulesOfSettings(settings: GeminiSettings, tools: string[]): Rule[] {
  const shadows = (entries: string[], priority: number, modes?: string[]): Rule[] =>
    entries
      .map(readEntry)
      .filter(({ toolName }) => isNamed(toolName, tools))
      .map((entry) => askRule({ ...entry, priority, modes }));
  const servers = settings.allowedServers.map((name) =>
    name === '*' ? ANY_MCP_TOOL : `mcp_${name}_*`,
  );
  return [
    ...shadows(settings.confirmedTools, PRIORITIES.confirmed),
    ...shadows(settings.allowedTools, PRIORITIES.allowed),
    ...shadows(settings.coreTools, PRIORITIES.core, ['default']),
    ...shadows(servers, PRIORITIES.servers, ['default']),
  ];
}

/**
 * Extensions' rules rank below all of Holdfast's, so their denies are copied to come before
 * Holdfast's asks.
 */
function extensionDenies(context: LaunchContext, settings: GeminiSettings): Rule[][] {
  return policiesAt(context, settings.extensionPolicyPaths).map(({ rule: rules }) =>
    rules
      .filter(({ decision }) => decision === 'deny')
      .map((rule) => ({ ...rule, priority: LOWEST })),
  );
}

/**
 * Throws for a rule that can't be shadowed: an administrator's, or one in a policy passed with
 * `--policy`.
 */
function checkOutranking(context: LaunchContext, settings: GeminiSettings, tools: string[]): void {
  const adminPolicy = policiesAt(context, settings.adminPolicyPaths).find(({ rule: rules }) =>
    rules.some((rule) => runsWithoutAsking(rule, tools)),
  );
  if (adminPolicy)
    throw new HoldfastError(
      'forbidden',
      `The administrator's policy ${quote(adminPolicy.path)} lets Gemini CLI run a tool without asking, but one of the session's rules covers that tool. Remove the rule, or have the policy changed.`,
    );
  const argumentPolicy = policiesAt(context, settings.givenPolicyPaths).find(({ rule: rules }) =>
    rules.some(
      (rule) =>
        runsWithoutAsking(rule, tools) || (rule.decision === 'allow' && rule.priority === HIGHEST),
    ),
  );
  if (argumentPolicy)
    throw new HoldfastError(
      'forbidden',
      `The policy ${quote(argumentPolicy.path)}, which the definition of Gemini CLI names with --policy, would overrule the session's rules or its plan mode. Name it in Gemini's setting policyPaths instead.`,
    );
}

function mayName(rule: string, server: string): boolean {
  const normalize = (name: string): string => name.toLowerCase().replace(/[^a-z\d*]/g, '_');
  const [wanted, prefix] = [normalize(rule), normalize(`mcp__${server}__`)];
  return (
    `${wanted}__`.startsWith(prefix) ||
    (wanted.endsWith('*') && prefix.startsWith(wanted.slice(0, -1)))
  );
}

function denyRules(context: LaunchContext, settings: GeminiSettings): Rule[] {
  return [
    // Gemini does not report a sub-agent's tools, and one that needs approval would wait forever.
    { toolName: 'invoke_agent' },
    // Given both arguments, Gemini would show `url` but fetch the URLs in `prompt`.
    { toolName: 'web_fetch', argsPattern: '\\x00"prompt":.*\\x00"url":' },
    ...settings.excludedTools.filter(Boolean).map((toolName) => ({ toolName })),
    ...settings.trustedServers
      .filter((server) => context.requirements.some((rule) => mayName(rule, server)))
      .map((mcpName) => ({ toolName: '*', mcpName })),
  ].map((rule) => ({ ...rule, decision: 'deny', priority: HIGHEST }));
}

/**
 * The user's allow lists outrank Gemini's built-in plan mode rules, so these rules restore them.
 */
function planRules(settings: GeminiSettings, userAllows: (tool: string) => boolean): Rule[] {
  // In plan mode the edit tools can write only the plan, which a shadow rule would make Gemini ask
  // about.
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

function askRules(context: LaunchContext, settings: GeminiSettings, tools: string[]): Rule[] {
  // Plan mode denies these tools, or limits them to the plan file, which by default is outside the
  // repository.
  const notInPlan = [SHELL, ANY_MCP_TOOL, ...(settings.hasPlanDirectory ? [] : EDITS)];
  // A repository can make git run a program. Gemini asks about git only in a directory it
  // distrusts.
  const git = { toolName: SHELL, argsPattern: '\\x00"command":"[^\\x00]*(?i:git)' };
  const words = SECRET_WORDS.map((word) => `\\${word}`).join('|');
  const secrets = { toolName: SHELL, argsPattern: `\\x00"command":"[^\\x00]*(?:${words})` };
  return [
    { ...secrets, modes: ['default'] },
    ...tools.map((toolName) => ({
      toolName,
      modes: notInPlan.includes(toolName) ? ['default'] : undefined,
    })),
    ...(context.trusted ? [] : [{ ...git, modes: ['default'] }]),
  ].map(askRule);
}

/**
 * Returns the policy files to write, and all policy paths in the order in which Gemini must load
 * them.
 */
export function policiesFor(
  context: LaunchContext,
  settings: GeminiSettings,
): { files: Record<string, string>; paths: string[] } {
  const tools = [
    ...new Set(
      context.requirements.map((name) => (name.startsWith('mcp__') ? ANY_MCP_TOOL : name)),
    ),
  ];
  checkOutranking(context, settings, tools);
  const userFiles = policiesAt(context, settings.policyPaths).map(({ rule }) => rule);
  const userAllows = (tool: string): boolean =>
    userFiles.flat().some((rule) => runsWithoutAsking(rule, [tool])) ||
    shadowRulesOfSettings(settings, [tool]).some(({ modes }) => !modes);
  // No rule can deny all discovered tools in plan mode, so Gemini is made to ask about them.
  const shadowed = settings.discoversTools ? [...tools, ANY_DISCOVERED_TOOL] : tools;
  // Gemini skips a whole file if it has an error, so each of the user's files gets its own shadow
  // file.
  const before = [
    [...denyRules(context, settings), ...planRules(settings, userAllows)],
    ...(shadowed.length > 0 ? userFiles : []).map((rules) => shadowRules(rules, shadowed)),
  ];
  const after = [
    ...extensionDenies(context, settings),
    [...shadowRulesOfSettings(settings, shadowed), ...askRules(context, settings, tools)],
  ];
  const files = [...before, ...after].map(
    (rule, index) => [`policy-${index}.toml`, stringify({ rule })] as const,
  );
  const paths = files
    .map(([name]) => `${context.directory}/${name}`)
    .toSpliced(before.length, 0, ...settings.policyPaths);
  const unusable = paths.find((path) => path.includes(','));
  if (unusable)
    throw new HoldfastError(
      'startup_failed',
      `Gemini CLI can't be given the policies in ${quote(unusable)}, since it splits a path at each comma.`,
    );
  return { files: Object.fromEntries(files), paths };
}
