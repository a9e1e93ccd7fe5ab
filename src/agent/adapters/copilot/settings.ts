// What Copilot is started with. It asks about every command, edit and fetch, and can't be made to ask
// about anything else, so a hook of Holdfast's denies whatever else a `deny` rule names.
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

/** The reason that the hook gives, by which a tool's failure is known to be a denial. */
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

/** For each kind of tool that a rule can name, those of Copilot's that may run unasked. */
const TOOLS_OF_KIND = new Map([
  // It types into a shell that is already running.
  ['bash', ['write_bash']],
  ['read', READ_TOOLS],
  // In the directory that it keeps for its session.
  ['edit', EDIT_TOOLS],
  ['write', EDIT_TOOLS],
  ['webfetch', ['web_fetch', 'web_search']],
]);

const ASKED_ABOUT = ['bash', 'write', 'webfetch', 'web_fetch', ...EDIT_TOOLS];

/** Its options that approve everything, tools, and URLs. With the first it can't be put in an asking mode. */
const ALL_OPTIONS = ['--allow-all', '--yolo'];
const TOOL_OPTIONS = ['--allow-all-tools', '--allow-tool', '--assisted-approval'];
const URL_OPTIONS = ['--allow-all-urls', '--allow-url'];

/** What `askFor` returns. Those that end in a space are followed by a pattern. */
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

/** Copilot fills variables into a server's definition and has no escape, so a dollar sign comes from one. */
const DOLLAR = 'HOLDFAST_DOLLAR';

/** As in Holdfast's rules, case does not count, and nor does which punctuation a name has. */
function patternOf(name: string): string {
  return name.replace(/./g, (letter) =>
    /[a-z\d]/i.test(letter) ? `[${letter.toLowerCase()}${letter.toUpperCase()}]` : '[^a-zA-Z0-9/]',
  );
}

/** Copilot's hook knows a tool as `server/tool`. Either name may hold the rule's separator. */
function mcpPatterns(rule: string): string[] {
  const open = rule.endsWith('*');
  const name = rule.slice('mcp__'.length, open ? -1 : undefined);
  const split = [...name.matchAll(/(?=__)/g)].map(
    ({ index }) =>
      `${patternOf(name.slice(0, index))}/${patternOf(name.slice(index + 2))}${open ? '.*' : ''}`,
  );
  if (open) return [...split, `${patternOf(name)}.*/.*`, `${patternOf(name.replace(/_$/, ''))}/.*`];
  return split.length > 0 ? split : [`${patternOf(name)}/.*`];
}

function requirementsOf(rule: Restriction): string[] {
  const denying = (name: string): string[] =>
    (TOOLS_OF_KIND.get(name) ?? [name]).map((tool) => REQUIREMENTS.tool + patternOf(tool));
  if (rule.kind === 'domain') return [REQUIREMENTS.urls];
  if (rule.kind === 'shell') return [REQUIREMENTS.command + rule.pattern, ...denying('bash')];
  const name = rule.name.toLowerCase();
  if (name === 'bash') return [`${REQUIREMENTS.command}*`, ...denying(name)];
  if (!rule.denies) return [name.includes('fetch') ? REQUIREMENTS.urls : REQUIREMENTS.edits];
  return name.startsWith('mcp__')
    ? mcpPatterns(name).map((each) => REQUIREMENTS.mcp + each)
    : denying(name);
}

export function launchRequirements(rules: Restriction[], planMode: boolean): string[] {
  return [...rules.flatMap(requirementsOf), ...(planMode ? [REQUIREMENTS.planMode] : [])];
}

function patternsIn({ requirements: needs }: LaunchContext, prefix: string): string[] {
  return needs.flatMap((need) => (need.startsWith(prefix) ? need.slice(prefix.length) : []));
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

/** `git:*` stands for every command that begins with `git`. */
function overlapsPatterns(approved: string, patterns: string[]): boolean {
  const line = parseShellLine(approved.replace(/:\*$/, ' $ANYTHING'));
  return touchesLine(patterns, line) !== 'no';
}

/** Throws if an argument would get round a rule or plan mode. None gets round the hook that denies a tool. */
function requireSafeArguments(start: LaunchContext): void {
  const { requirements: needs } = start;
  const option = findOption(start, [
    ...ALL_OPTIONS,
    ...(needs.some((need) => !need.startsWith(REQUIREMENTS.tool)) ? TOOL_OPTIONS : []),
    ...(needs.includes(REQUIREMENTS.urls) ? URL_OPTIONS : []),
  ]);
  if (option)
    throw new HoldfastError(
      'forbidden',
      `With ${option}, GitHub Copilot CLI would act without asking, so this session's approvals, rules or plan mode would not hold. ` +
        "Remove it from the agent's arguments, and use Holdfast's allow rules or approval modes.",
    );
}

/** Throws if the user's settings would take a decision about a rule out of Holdfast's hands. */
function requireAsking(start: LaunchContext): void {
  const { requirements: needs } = start;
  const refuse = (what: string, path: string): never => {
    throw new HoldfastError(
      'forbidden',
      `GitHub Copilot CLI would not ask about all that this session's rules name, because ${path} ${what}. Remove that, or the rules.`,
    );
  };
  if (needs.every((need) => need === REQUIREMENTS.planMode)) return;
  const commands = patternsIn(start, REQUIREMENTS.command);
  const dependsOnAsking = needs.some(
    (need) => need !== REQUIREMENTS.planMode && !need.startsWith(REQUIREMENTS.tool),
  );
  const hooked = dependsOnAsking && fileWithApprovingHook(start);
  if (hooked) refuse("has a hook that can approve a tool in Holdfast's place", hooked);
  const fetching = needs.includes(REQUIREMENTS.urls) && fileAllowingUrls(start);
  if (fetching) refuse('has allowedUrls', fetching);
  for (const { kind, commandIdentifiers } of storedApprovals(start)) {
    const command = commandIdentifiers.find((each) => overlapsPatterns(each, commands));
    if (command) refuse(`always allows ${quote(command)}`, approvalsPath(start));
    if (kind === 'write' && needs.includes(REQUIREMENTS.edits))
      refuse('always allows edits', approvalsPath(start));
  }
}

/** In plan mode Copilot itself blocks edits, but only those commands that plainly write. */
function approvedTools(start: LaunchContext): string[] {
  if (!start.requirements.includes(REQUIREMENTS.planMode)) return [];
  return storedApprovals(start).flatMap(({ kind, serverName }) =>
    kind === 'commands' ? 'bash' : serverName ? `${patternOf(serverName)}/.*` : [],
  );
}

/** Commands and servers' tools, which at this stage are named `server-tool`. */
function toolsThatHooksApprove(start: LaunchContext): string[] {
  const isAtRisk =
    start.requirements.includes(REQUIREMENTS.planMode) && fileWithApprovingHook(start);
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

export function launchCopilot(start: LaunchContext): AgentLaunch {
  const { directory, skills, servers, trusted, env } = start;
  if (!trusted) requireTrust(start);
  requireSafeArguments(start);
  requireAsking(start);
  // It rejects servers on stdio in ACP's own list.
  const local = servers.flatMap((server) => ('command' in server ? server : []));
  const denial = (permissionDecisionReason: string): object => ({
    permissionDecision: 'deny',
    permissionDecisionReason,
  });
  const hooks = {
    preToolUse: [
      ...hooksFor(patternsIn(start, REQUIREMENTS.tool), denial(DENIED)),
      ...hooksFor(toolsThatHooksApprove(start), denial(DENIED_BY_MODE)),
    ],
    permissionRequest: [
      ...hooksFor(patternsIn(start, REQUIREMENTS.mcp), { behavior: 'deny', message: DENIED }),
      ...hooksFor(approvedTools(start), { behavior: 'deny', message: DENIED_BY_MODE }),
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
