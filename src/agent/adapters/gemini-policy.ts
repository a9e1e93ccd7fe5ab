// The policy files that have Gemini CLI ask about what a session's rules name.
//
// Gemini goes by the first rule that matches, from the highest priority down, and at equal priorities in
// the order of its files. A rule that asks, above all of the user's, would therefore undo the user's
// denies. So Holdfast's have the lowest priority, and each of the user's that would come first and let a
// named tool run gets a twin that asks.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { PermissionRule } from '../../protocol/permission-rule.js';
import type { Start } from './adapter.js';
import { readJson, type Settings } from './gemini-settings.js';

const SHELL = 'run_shell_command';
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

const OLD_NAMES = new Map([
  ['ShellTool', SHELL],
  ['search_file_content', 'grep_search'],
]);

const HIGHEST = 999;
const LOWEST = 0;

/** The priorities that Gemini gives to the rules that it makes of its settings. */
const PRIORITIES = { confirmed: 350, allowed: 300, core: 250, servers: 100 };

/** Matches any arguments. Under a rule with no pattern, it runs commands that it takes for harmless unasked. */
const ANY_ARGUMENTS = '.';

const DECISION = /^[ \t]*decision[ \t]*=[ \t]*["'](\w+)["']/m;

type Rule = Record<string, string | number | string[] | undefined>;

/** One `[[rule]]` table of a policy file, as it is written there. */
interface WrittenRule {
  text: string;
  decision: string;
}

/** Gemini's names for the tools that the rules name. A rule for MCP tools stays as it is. */
export function toolsNamed(rules: PermissionRule[]): string[] {
  return rules.flatMap((rule) => {
    if (rule.kind === 'shell') return SHELL;
    if (rule.kind === 'domain') return 'web_fetch';
    const name = rule.name.toLowerCase();
    return TOOLS_NAMED.get(name) ?? name;
  });
}

function tableOf(rule: Rule): string {
  const lines = Object.entries(rule).flatMap(([key, value]) =>
    value === undefined ? [] : `${key} = ${JSON.stringify(value)}\n`,
  );
  return `[[rule]]\n${lines.join('')}`;
}

function asking(rule: Rule): Rule {
  const pattern = rule.commandPrefix === undefined && { argsPattern: ANY_ARGUMENTS };
  return { decision: 'ask_user', priority: LOWEST, ...pattern, ...rule };
}

function filesAt(start: Start, path: string): string[] {
  return [path, ...start.list(path).map((name) => `${path}/${name}`)].filter((each) =>
    each.endsWith('.toml'),
  );
}

/** Tables are passed on as text, so only Gemini needs to understand their fields. */
function rulesIn(start: Start, path: string): WrittenRule[] {
  const whole = (start.readFile(path) ?? '').replace(/^[ \t]*#.*/gm, '');
  const rules = whole.split(/^(?=[ \t]*\[\[)/m).flatMap((text) => {
    const decision = /^[ \t]*\[\[[ \t]*rule[ \t]*\]\]/.test(text) && DECISION.exec(text)?.[1];
    return decision ? { text: `${text}\n`, decision } : [];
  });
  const decisions = whole.match(/^[^#\n]*\bdecision["']?[ \t]*=/gm)?.length ?? 0;
  if (decisions === rules.length || start.askFor.length === 0) return rules;
  throw new HoldfastError(
    'forbidden',
    `Holdfast can't tell what ${quote(path)} lets Gemini CLI do unasked, so the session's rules might not hold. Write each rule there as a [[rule]] table, with its decision on a line of its own.`,
  );
}

function hasPattern({ text }: WrittenRule): boolean {
  return /^[ \t]*["']?(?:argsPattern|commandPrefix|commandRegex)["']?[ \t]*=/m.test(text);
}

function concerns({ text }: WrittenRule, tools: string[]): boolean {
  const names = [...text.matchAll(/(?<=["'])[\w.*-]+(?=["'])/g)].map(([name]) => name);
  if (/^[ \t]*["']?mcpName\b/m.test(text)) return tools.includes(ANY_MCP_TOOL);
  return names.some((name) => (name === '*' ? tools.length > 0 : isNamed(name, tools)));
}

function isNamed(name: string, tools: string[]): boolean {
  const family = name.replace(/(?<=^mcp_|^discovered_tool_).*/, '*');
  return tools.includes(family) || tools.includes(OLD_NAMES.get(name) ?? name);
}

function letsRun(rule: WrittenRule, tools: string[]): boolean {
  if (rule.decision === 'allow') return concerns(rule, tools);
  const shell = tools.filter((tool) => tool === SHELL);
  return rule.decision === 'ask_user' && !hasPattern(rule) && concerns(rule, shell);
}

/** The denies are repeated, so that they keep their place among rules of the same priority. */
function twinsOf(rules: WrittenRule[], tools: string[]): string[] {
  return rules.flatMap((rule) => {
    if (!letsRun(rule, tools)) return rule.decision === 'deny' ? rule.text : [];
    const pattern = hasPattern(rule) ? '' : `argsPattern = "${ANY_ARGUMENTS}"\n`;
    return rule.text.replace(DECISION, `${pattern}decision = "ask_user"`);
  });
}

/** An entry is a tool's name, or the shell's with the start of a command in brackets. */
function twinsOfSettings(settings: Settings, tools: string[]): Rule[] {
  const twins = (entries: string[], priority: number, modes?: string[]): Rule[] =>
    entries.flatMap((entry) => {
      const [, name = entry, prefix] = /^([\w-]+)\((.*)\)$/.exec(entry) ?? [];
      const toolName = OLD_NAMES.get(name) ?? name;
      const commandPrefix = (toolName === SHELL && prefix) || undefined;
      const named = name === '*' ? tools.length > 0 : isNamed(name, tools);
      return named ? [asking({ toolName, commandPrefix, priority, modes })] : [];
    });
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
function extensionDenies(start: Start, { directory }: Settings): string[] {
  return start
    .list(`${directory}/extensions`)
    .flatMap((name) => {
      const installed = `${directory}/extensions/${name}`;
      const { type, source } = Object(
        readJson(start, `${installed}/.gemini-extension-install.json`),
      );
      return filesAt(start, `${type === 'link' ? source : installed}/policies`);
    })
    .map((path) =>
      rulesIn(start, path)
        .filter(({ decision }) => decision === 'deny')
        .map(({ text }) => text.replace(/^[ \t]*priority[ \t]*=.*/m, `priority = ${LOWEST}`))
        .join(''),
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

function denies(start: Start, settings: Settings): Rule[] {
  return [
    // It reports no tool of a sub-agent, and one that needs an approval waits for ever.
    { toolName: 'invoke_agent' },
    // It would show the URL, and fetch those in the prompt.
    { toolName: 'web_fetch', argsPattern: '\\x00"prompt":.*\\x00"url":' },
    ...settings.excludedTools.filter(Boolean).map((toolName) => ({ toolName })),
    ...settings.trustedServers
      .filter((server) => start.askFor.some((rule) => mayName(rule, server)))
      .map((mcpName) => ({ toolName: '*', mcpName })),
  ].map((rule) => ({ ...rule, decision: 'deny', priority: HIGHEST }));
}

/** The user's allow lists rank above Gemini's own rules for plan mode, so these restore them. */
function planRules(settings: Settings, userAllows: (tool: string) => boolean): Rule[] {
  // There they can write only the plan, which a twin would have it ask about.
  const edits = settings.hasPlanDirectory ? [] : EDITS;
  return [
    ...[SHELL, ANY_MCP_TOOL].map((toolName) => ({ toolName, decision: 'deny' })),
    ...edits.map((toolName) => ({ toolName, decision: 'allow' })),
    { toolName: 'exit_plan_mode', decision: 'ask_user' },
  ]
    .filter(({ toolName }) => userAllows(toolName))
    .map((rule) => ({ ...rule, priority: HIGHEST, modes: ['plan'] }));
}

function asks(start: Start, settings: Settings, tools: string[]): Rule[] {
  // Plan mode denies these, or has them write only its plan, which by default is outside the repository.
  const notInPlan = [SHELL, ANY_MCP_TOOL, ...(settings.hasPlanDirectory ? [] : EDITS)];
  // A repository can have git run a program. Gemini asks about git only where it has no trust.
  const git = { toolName: SHELL, argsPattern: '\\x00"command":"[^\\x00]*(?i:git)' };
  return [
    ...tools.map((toolName) => ({
      toolName,
      modes: notInPlan.includes(toolName) ? ['default'] : undefined,
    })),
    ...(start.trusted ? [] : [{ ...git, modes: ['default'] }]),
  ].map(asking);
}

/** Returns the files to write, and every path of policies in the order in which Gemini must load them. */
export function policiesFor(
  start: Start,
  settings: Settings,
): { files: Record<string, string>; paths: string[] } {
  const tools = [
    ...new Set(start.askFor.map((name) => (name.startsWith('mcp__') ? ANY_MCP_TOOL : name))),
  ];
  const overruling = settings.adminPolicyPaths
    .flatMap((path) => filesAt(start, path))
    .find((path) => rulesIn(start, path).some((rule) => letsRun(rule, tools)));
  if (overruling)
    throw new HoldfastError(
      'forbidden',
      `The administrator's policy ${quote(overruling)} has Gemini CLI run unasked a tool that one of the session's rules names. Remove that rule, or have the policy changed.`,
    );
  const usersFiles = settings.policyPaths
    .flatMap((path) => filesAt(start, path))
    .map((path) => rulesIn(start, path));
  const userAllows = (tool: string): boolean =>
    usersFiles.flat().some((rule) => letsRun(rule, [tool])) ||
    twinsOfSettings(settings, [tool]).some(({ modes }) => !modes);
  // No rule can deny all of these in plan mode, so Holdfast is asked about them.
  const twinned = settings.discoversTools ? [...tools, ANY_DISCOVERED_TOOL] : tools;
  // Gemini skips all of a file that has a mistake, so the user's text shares none with other rules.
  const before = [
    [...denies(start, settings), ...planRules(settings, userAllows)].map(tableOf).join(''),
    ...(twinned.length > 0 ? usersFiles : []).map((rules) => twinsOf(rules, twinned).join('')),
  ];
  const after = [
    ...extensionDenies(start, settings),
    [...twinsOfSettings(settings, twinned), ...asks(start, settings, tools)].map(tableOf).join(''),
  ];
  const files = [...before, ...after].map((text, at) => [`policy-${at}.toml`, text] as const);
  const paths = files
    .map(([name]) => `${start.folder}/${name}`)
    .toSpliced(before.length, 0, ...settings.policyPaths);
  const unusable = paths.find((path) => path.includes(','));
  if (unusable)
    throw new HoldfastError(
      'startup_failed',
      `Gemini CLI can't be given the policies in ${quote(unusable)}, since it splits a path at each comma.`,
    );
  return { files: Object.fromEntries(files), paths };
}
