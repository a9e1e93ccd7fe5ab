// Builds Copilot's launch settings. Copilot asks about every command, edit and fetch, but can't be
// made to ask about anything else. So Holdfast installs a hook that denies any other tool that a
// `deny` rule covers.
import type { McpServerStdio } from '@agentclientprotocol/sdk';
import { HoldfastError, quote } from '../../../protocol/errors.js';
import { parseShellLine } from '../../policy/shell-line.js';
import { touchesLine } from '../../policy/shell-rule.js';
import type { AgentLaunch, Restriction, LaunchContext } from '../adapter.js';
import {
  approvalsPath,
  fileAllowingUrls,
  fileWithApprovingHook,
  findOption,
  storedApprovals,
} from './allowances.js';

/** The hook's denial message. The adapter looks for it to tell a denial from another failure. */
export const DENIED = 'A deny rule of this Holdfast session forbids it.';
const DENIED_BY_MODE = 'Plan mode forbids it.';

/** Copilot asks for trust only in its own interface, and has no switch to ignore these. */
export const PROJECT_SETTINGS = [
  ...['hooks', 'copilot', 'agents', 'extensions', 'lsp.json', 'mcp.json'].map(
    (name) => `.github/${name}`,
  ),
  ...['settings.json', 'settings.local.json', 'agents'].map((name) => `.claude/${name}`),
  '.mcp.json',
];

export const READ_TOOLS = ['view', 'grep', 'rg', 'glob', 'lsp', 'semantic_code_search'];
const EDIT_TOOLS = ['create', 'edit', 'apply_patch', 'str_replace_editor'];

/** For each kind of tool that a rule can name, the Copilot tools that may run without asking. */
const TOOLS_OF_KIND = new Map([
  // This tool types into a shell that is already running.
  ['bash', ['write_bash']],
  ['read', READ_TOOLS],
  // Copilot does not ask about edits in its own session directory.
  ['edit', EDIT_TOOLS],
  ['write', EDIT_TOOLS],
  ['webfetch', ['web_fetch', 'web_search']],
]);

const ASKED_ABOUT = ['bash', 'write', 'webfetch', 'web_fetch', ...EDIT_TOOLS];

/**
 * Copilot's options that pre-approve everything, tools and URLs. The first group disables asking
 * altogether.
 */
const ALL_OPTIONS = ['--allow-all', '--yolo'];
const TOOL_OPTIONS = ['--allow-all-tools', '--allow-tool', '--assisted-approval'];
const URL_OPTIONS = ['--allow-all-urls', '--allow-url'];

/**
 * The strings that `launchRequirements` returns. They are stored with the session. Those that end
 * in a space are followed by a pattern.
 */
const REQUIREMENTS = {
  // Copilot must ask about these.
  command: 'ask-command ',
  edits: 'ask-edits',
  urls: 'ask-urls',
  // A hook must deny these.
  tool: 'deny-tool ',
  mcp: 'deny-mcp ',
  planMode: 'deny-approved',
};

/**
 * Copilot expands variables in a server's definition and has no escape, so a literal `$` comes from
 * this variable.
 */
const DOLLAR = 'HOLDFAST_DOLLAR';

/**
 * Returns a pattern for a name that, like Holdfast's rules, ignores case and treats all punctuation
 * alike.
 */
function patternOf(name: string): string {
  return name.replace(/./g, (letter) =>
    /[a-z\d]/i.test(letter) ? `[${letter.toLowerCase()}${letter.toUpperCase()}]` : '[^a-zA-Z0-9/]',
  );
}

/**
 * Copilot's hooks see a tool as `server/tool`. Either name may contain `__`, so every split is
 * tried.
 */
function mcpPatterns(rule: string): string[] {
  const isPrefix = rule.endsWith('*');
  const name = rule.slice('mcp__'.length, isPrefix ? -1 : undefined);
  const split = [...name.matchAll(/(?=__)/g)].map(
    ({ index }) =>
      `${patternOf(name.slice(0, index))}/${patternOf(name.slice(index + 2))}${isPrefix ? '.*' : ''}`,
  );
  if (isPrefix)
    return [...split, `${patternOf(name)}.*/.*`, `${patternOf(name.replace(/_$/, ''))}/.*`];
  return split.length > 0 ? split : [`${patternOf(name)}/.*`];
}

function requirementsOf(rule: Restriction): string[] {
  const denyTools = (name: string): string[] =>
    (TOOLS_OF_KIND.get(name) ?? [name]).map((tool) => REQUIREMENTS.tool + patternOf(tool));
  if (rule.kind === 'domain') return [REQUIREMENTS.urls];
  if (rule.kind === 'shell') return [REQUIREMENTS.command + rule.pattern, ...denyTools('bash')];
  const name = rule.name.toLowerCase();
  if (name === 'bash') return [`${REQUIREMENTS.command}*`, ...denyTools(name)];
  if (!rule.denies) return [name.includes('fetch') ? REQUIREMENTS.urls : REQUIREMENTS.edits];
  return name.startsWith('mcp__')
    ? mcpPatterns(name).map((each) => REQUIREMENTS.mcp + each)
    : denyTools(name);
}

export function launchRequirements(rules: Restriction[], planMode: boolean): string[] {
  return [...rules.flatMap(requirementsOf), ...(planMode ? [REQUIREMENTS.planMode] : [])];
}

function patternsIn({ requirements }: LaunchContext, prefix: string): string[] {
  return requirements.flatMap((requirement) =>
    requirement.startsWith(prefix) ? requirement.slice(prefix.length) : [],
  );
}

export function whyUnenforceable(rule: Restriction): string | undefined {
  if (rule.denies || rule.kind !== 'tool' || ASKED_ABOUT.includes(rule.name.toLowerCase()))
    return undefined;
  const what = /^mcp__/i.test(rule.name) ? 'a tool that its server calls read-only' : 'that';
  return `it never asks about ${what}. Make it a deny rule.`;
}

function requireTrust({ projectDirs, exists }: LaunchContext): void {
  const found = projectDirs
    .flatMap((dir) => PROJECT_SETTINGS.map((name) => `${dir}/${name}`))
    .find(exists);
  if (found)
    throw new HoldfastError(
      'forbidden',
      `GitHub Copilot CLI can't be told to ignore ${found}, by which the repository could run commands. ` +
        'If you trust the repository, run "holdfast agent trust" with this session.',
    );
}

/**
 * Whether a saved approval may cover a command that the patterns match. `git:*` means any `git`
 * command.
 */
function overlapsPatterns(approved: string, patterns: string[]): boolean {
  const line = parseShellLine(approved.replace(/:\*$/, ' $ANYTHING'));
  return touchesLine(patterns, line) !== 'no';
}

/**
 * Throws if an argument would bypass a rule or plan mode. No argument bypasses the hook that denies
 * a tool.
 */
function requireSafeArguments(context: LaunchContext): void {
  const { requirements } = context;
  const option = findOption(context, [
    ...ALL_OPTIONS,
    ...(requirements.some((requirement) => !requirement.startsWith(REQUIREMENTS.tool))
      ? TOOL_OPTIONS
      : []),
    ...(requirements.includes(REQUIREMENTS.urls) ? URL_OPTIONS : []),
  ]);
  if (option)
    throw new HoldfastError(
      'forbidden',
      `With ${option}, GitHub Copilot CLI would act without asking, so this session's approvals, rules or plan mode would not hold. ` +
        "Remove it from the agent's arguments, and use Holdfast's allow rules or approval modes.",
    );
}

/** Throws if the user's settings would let Copilot bypass a rule. */
function requireAsking(context: LaunchContext): void {
  const { requirements } = context;
  const reject = (what: string, path: string): never => {
    throw new HoldfastError(
      'forbidden',
      `GitHub Copilot CLI would not ask about all that this session's rules name, because ${path} ${what}. Remove that, or the rules.`,
    );
  };
  if (requirements.every((requirement) => requirement === REQUIREMENTS.planMode)) return;
  const commands = patternsIn(context, REQUIREMENTS.command);
  const dependsOnAsking = requirements.some(
    (requirement) =>
      requirement !== REQUIREMENTS.planMode && !requirement.startsWith(REQUIREMENTS.tool),
  );
  const hooked = dependsOnAsking && fileWithApprovingHook(context);
  if (hooked) reject("has a hook that can approve a tool in Holdfast's place", hooked);
  const fetching = requirements.includes(REQUIREMENTS.urls) && fileAllowingUrls(context);
  if (fetching) reject('has allowedUrls', fetching);
  for (const { kind, commandIdentifiers } of storedApprovals(context)) {
    const command = commandIdentifiers.find((each) => overlapsPatterns(each, commands));
    if (command) reject(`always allows ${quote(command)}`, approvalsPath(context));
    if (kind === 'write' && requirements.includes(REQUIREMENTS.edits))
      reject('always allows edits', approvalsPath(context));
  }
}

/**
 * Returns the pre-approved tools to deny in plan mode. Copilot itself blocks edits there, but
 * blocks only commands that obviously write.
 */
function approvedTools(context: LaunchContext): string[] {
  if (!context.requirements.includes(REQUIREMENTS.planMode)) return [];
  return storedApprovals(context).flatMap(({ kind, serverName }) =>
    kind === 'commands' ? 'bash' : serverName ? `${patternOf(serverName)}/.*` : [],
  );
}

/**
 * Returns the tools to deny in plan mode because a user's hook could approve them: commands, and
 * MCP tools, which are named `server-tool` at this stage.
 */
function toolsThatHooksApprove(context: LaunchContext): string[] {
  const isAtRisk =
    context.requirements.includes(REQUIREMENTS.planMode) && fileWithApprovingHook(context);
  return isAtRisk ? ['bash', 'write_bash', '.*-.*'] : [];
}

function hooksFor(patterns: string[], answer: object): object[] {
  const bash = `cat >/dev/null; echo '${JSON.stringify(answer)}'`;
  // A hook that times out denies nothing.
  const hook = { type: 'command', matcher: `^(?:${patterns.join('|')})$`, bash, timeoutSec: 3600 };
  return patterns.length > 0 ? [hook] : [];
}

function localServer({ command, args, env }: McpServerStdio): object {
  const literal = (text: string): string => text.replaceAll('$', () => `\${${DOLLAR}}`);
  return {
    type: 'local',
    command: literal(command),
    args: args.map(literal),
    env: Object.fromEntries(env.map(({ name, value }) => [name, literal(value)])),
    tools: ['*'],
  };
}

export function launchCopilot(context: LaunchContext): AgentLaunch {
  const { directory, skills, servers, trusted, env } = context;
  if (!trusted) requireTrust(context);
  requireSafeArguments(context);
  requireAsking(context);
  // Copilot rejects stdio servers in ACP's list, so they are passed in a config file.
  const local = servers.flatMap((server) => ('command' in server ? server : []));
  const denial = (permissionDecisionReason: string): object => ({
    permissionDecision: 'deny',
    permissionDecisionReason,
  });
  const hooks = {
    preToolUse: [
      ...hooksFor(patternsIn(context, REQUIREMENTS.tool), denial(DENIED)),
      ...hooksFor(toolsThatHooksApprove(context), denial(DENIED_BY_MODE)),
    ],
    permissionRequest: [
      ...hooksFor(patternsIn(context, REQUIREMENTS.mcp), { behavior: 'deny', message: DENIED }),
      ...hooksFor(approvedTools(context), { behavior: 'deny', message: DENIED_BY_MODE }),
    ],
  };
  const mcpServers = Object.fromEntries(local.map((server) => [server.name, localServer(server)]));
  return {
    args: [
      '--additional-mcp-config',
      `@${directory}/mcp.json`,
      '--plugin-dir',
      `${directory}/plugin`,
    ],
    files: {
      'mcp.json': JSON.stringify({ mcpServers }),
      'plugin/plugin.json': JSON.stringify({ name: 'holdfast', hooks: 'hooks.json' }),
      'plugin/hooks.json': JSON.stringify({ version: 1, hooks }),
    },
    env: {
      [DOLLAR]: '$',
      COPILOT_ALLOW_ALL: 'false',
      COPILOT_ASSISTED_APPROVAL: 'false',
      ...(skills && { COPILOT_SKILLS_DIRS: [skills, env.COPILOT_SKILLS_DIRS || []].flat().join() }),
    },
    servers: servers.filter((server) => !('command' in server)),
  };
}
