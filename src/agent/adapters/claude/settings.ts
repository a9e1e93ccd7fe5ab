// What Claude is started with, so that it asks about all that a rule names and obeys no untrusted repository.
import { posix } from 'node:path';
import { HoldfastError } from '../../../protocol/errors.js';
import { asRecord, asText } from '../../acp/tool-report.js';
import { SECRET_GLOBS, SECRET_WORDS } from '../../../workspace/secret-files.js';
import type { AgentLaunch, Restriction, LaunchContext } from '../adapter.js';
import { hooksOfPlugins } from './plugins.js';
import { asList } from '../jsonc-settings.js';
import type { SettingsFile } from '../plugin-hooks.js';

const SHELL_TOOLS = ['Bash', 'Monitor', 'PowerShell'];
const SEARCH_TOOLS = ['Glob', 'Grep'];
const EDIT_TOOLS = ['Edit', 'NotebookEdit', 'Write'];

/** Its tools that a rule for a kind of tool covers. */
const TOOLS_OF_KIND = new Map([
  ['bash', SHELL_TOOLS],
  ['read', ['Read', 'LSP', ...SEARCH_TOOLS]],
  ['edit', EDIT_TOOLS],
  ['write', EDIT_TOOLS],
  ['webfetch', ['WebFetch', 'WebSearch', 'Monitor']],
]);

/** Claude's rules go by the exact spelling, and Holdfast's ignore case. These have capitals inside. */
const SPELLINGS = `CronCreate CronDelete CronList EnterPlanMode EnterWorktree
  ExitPlanMode ExitWorktree ListAgents ListMcpResourcesTool LSP NotebookEdit PowerShell
  PushNotification ReadMcpResourceTool RemoteTrigger ReportFindings ScheduleWakeup SendMessage
  TaskCreate TaskGet TaskList TaskStop TaskUpdate TodoWrite ToolSearch WebSearch`.split(/\s+/);

const MANAGED_DIR =
  process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

const INSTRUCTION_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];

const ASK = { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'ask' } };

/** In plan mode Claude still runs any command that its settings allow. */
const ASK_IN_PLAN_MODE = {
  matcher: SHELL_TOOLS.join('|'),
  hooks: [
    {
      type: 'command',
      command: `case "$(cat)" in *'"permission_mode":"plan"'*) echo '${JSON.stringify(ASK)}' ;; esac`,
    },
  ],
};

/** Holds the start of the field that names a file in the directory of its plans. */
const PLAN_FIELD_VARIABLE = 'HOLDFAST_PLAN_FIELD';

const DENY = {
  hookSpecificOutput: {
    hookEventName: 'PreToolUse',
    permissionDecision: 'deny',
    permissionDecisionReason: 'Plan mode forbids it.',
  },
};

/** `spared` is a branch of the shell's `case` for the calls that are let through. */
function denyInPlanMode(tools: string[], spared = ''): object {
  const command = `case "$(cat)" in ${spared} *'"permission_mode":"plan"'*) echo '${JSON.stringify(DENY)}' ;; esac`;
  return { matcher: `^(?:${tools.join('|')})$`, hooks: [{ type: 'command', command }] };
}

/** A PermissionRequest hook could approve what is only asked about. */
const DENY_IN_PLAN_MODE = [
  denyInPlanMode([...SHELL_TOOLS, 'mcp__.*']),
  // Claude resolves a path before a hook sees it.
  denyInPlanMode(EDIT_TOOLS, `*"$${PLAN_FIELD_VARIABLE}"*) ;;`),
];

/** The names of Claude's tools that a rule can be about. */
export function toolsNamedBy(rule: Restriction): string[] {
  if (rule.kind === 'shell') return SHELL_TOOLS;
  if (rule.kind === 'domain') return ['WebFetch', 'Monitor'];
  const name = rule.name.toLowerCase();
  // It always puts its questions to a person, so only a denial needs anything.
  if (name === 'askuserquestion') return rule.denies ? ['AskUserQuestion'] : [];
  if (name.startsWith('mcp__')) return ['mcp__*'];
  const capitalised = name.charAt(0).toUpperCase() + name.slice(1);
  const asGiven = /^[A-Z]/.test(rule.name) ? [rule.name] : [];
  const known = SPELLINGS.find((each) => each.toLowerCase() === name);
  return TOOLS_OF_KIND.get(name) ?? (known ? [known] : [capitalised, ...asGiven]);
}

function readStrictJson({ readFile }: LaunchContext, path: string): SettingsFile {
  try {
    return { path, settings: asRecord(JSON.parse(readFile(path)?.trim() || '{}')) };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new HoldfastError(
      'forbidden',
      `${path} is not plain JSON, so its permissions can't be kept to. Fix the file: ${error.message}`,
    );
  }
}

function rulesIn({ settings }: SettingsFile, list: 'allow' | 'ask' | 'deny'): string[] {
  return asList(asRecord(settings.permissions)[list]).flatMap((rule) => asText(rule) ?? []);
}

/** A hook that runs in the background decides nothing. */
function hasHook({ settings }: SettingsFile, event: string): boolean {
  return asList(asRecord(settings.hooks)[event])
    .flatMap((group) => asList(asRecord(group).hooks))
    .some((hook) => asRecord(hook).async !== true);
}

/** The restrictions of a repository whose settings Claude does not load. */
function restrictionsIn(files: SettingsFile[], list: 'ask' | 'deny'): string[] {
  return files.flatMap((file) => {
    const root = posix.resolve(file.path, '../..');
    return (
      rulesIn(file, list)
        // A rule with "!" makes an exception to other rules, which may be the user's.
        .filter((rule) => !/^\w+\(\s*!/.test(rule))
        // One slash means the project's directory, and two the root.
        .map((rule) =>
          rule.replace(/^(Read|Edit|Write)\(\/(?!\/)/, (_, tool: string) => `${tool}(/${root}/`),
        )
    );
  });
}

function allowsCommands(file: SettingsFile): boolean {
  return (
    rulesIn(file, 'allow').some((rule) => /^(?:Bash|Monitor|PowerShell|\*)/.test(rule)) ||
    hasHook(file, 'PreToolUse') ||
    asRecord(file.settings.sandbox).autoAllowBashIfSandboxed === true
  );
}

/** Throws if the settings would take a decision out of Holdfast's hands. */
function requireAsking(managed: SettingsFile[], inEffect: SettingsFile[]): void {
  // Claude takes whichever answer comes first, and no hook of Holdfast's can hold another's back.
  const hooked = inEffect.find((file) => hasHook(file, 'PermissionRequest'));
  if (hooked)
    throw new HoldfastError(
      'forbidden',
      `The PermissionRequest hook in ${hooked.path} can approve a tool in Holdfast's place, so deny and ask rules would not hold. ` +
        'If the hook only notifies, give it "async": true. Otherwise remove the hook or the rules.',
    );
  const locked = managed.find(({ settings }) => settings.allowManagedPermissionRulesOnly === true);
  if (locked)
    throw new HoldfastError(
      'forbidden',
      `With allowManagedPermissionRulesOnly in ${locked.path}, Claude can't be made to ask, so deny and ask rules would not hold. Remove the rules.`,
    );
}

/** Without the project's settings, Claude loads only the CLAUDE.md of a directory that is added. */
function otherInstructions({ projectDirs, exists }: LaunchContext): string | undefined {
  const paths = projectDirs.flatMap((dir, depth) => {
    const own = INSTRUCTION_FILES.map((name) => `${dir}/${name}`).filter(exists);
    if (own.length === 0) return [`${dir}/AGENTS.md`].filter(exists);
    return depth === 0 ? [] : own;
  });
  return paths.length > 0
    ? `The project has instructions for you in these files. Read them before you begin: ${JSON.stringify(paths)}`
    : undefined;
}

export function launchClaude(start: LaunchContext): AgentLaunch {
  const { cwd, projectDirs, skills, requirements: askFor, trusted, env } = start;
  const home = env.CLAUDE_CONFIG_DIR || `${env.HOME}/.claude`;
  const dropIns = start
    .listDirectory(`${MANAGED_DIR}/managed-settings.d`)
    .filter((name) => name.endsWith('.json'));
  const managed = [
    'managed-settings.json',
    ...dropIns.map((name) => `managed-settings.d/${name}`),
  ].map((name) => readStrictJson(start, `${MANAGED_DIR}/${name}`));
  const user = readStrictJson(start, `${home}/settings.json`);
  const project = projectDirs.flatMap((dir) =>
    ['settings.json', 'settings.local.json'].map((name) =>
      readStrictJson(start, `${dir}/.claude/${name}`),
    ),
  );
  const loaded = [...managed, user, ...(trusted ? project : [])];
  const plugins = hooksOfPlugins(start, home, loaded, (path) => readStrictJson(start, path));
  const inEffect = [...loaded, ...plugins];
  const ignored = trusted ? [] : project;
  if (askFor.length > 0) requireAsking(managed, inEffect);

  const plansUnsafely = inEffect.some(allowsCommands);
  const planHooks = [
    ...(plansUnsafely ? [ASK_IN_PLAN_MODE] : []),
    ...(inEffect.some((file) => hasHook(file, 'PermissionRequest')) ? DENY_IN_PLAN_MODE : []),
  ];
  const hooksAreOff = inEffect.some(
    ({ settings }) => settings.disableAllHooks === true || settings.allowManagedHooksOnly === true,
  );
  const ask = [
    ...askFor,
    ...(plansUnsafely && hooksAreOff ? SHELL_TOOLS : []),
    // The search tools are offered only if they are allowed, which would be in any directory.
    ...SEARCH_TOOLS,
    // It would move the session out of its directory, even in plan mode.
    'EnterWorktree',
    ...SECRET_GLOBS.map((glob) => `Read(${glob})`),
    ...SECRET_WORDS.map((word) => `Bash(*${word}*)`),
    ...restrictionsIn(ignored, 'ask'),
  ];
  const settings = {
    useAutoModeDuringPlan: false,
    permissions: { ask: [...new Set(ask)], deny: restrictionsIn(ignored, 'deny') },
    ...(planHooks.length > 0 && { hooks: { PreToolUse: planHooks } }),
    ...(ask.includes('Bash') && { sandbox: { autoAllowBashIfSandboxed: false } }),
  };
  const options = {
    settings,
    allowDangerouslySkipPermissions: false,
    includeHookEvents: true,
    // It otherwise searches with commands, which plan mode and rules for commands would deny.
    allowedTools: SEARCH_TOOLS,
    disallowedTools: askFor.filter((tool) => tool === 'AskUserQuestion'),
    // A plugin is a directory that holds one named "skills".
    plugins: skills && [{ type: 'local', path: posix.dirname(skills), skipMcpDiscovery: true }],
    ...(!trusted && { settingSources: ['user'], additionalDirectories: [cwd] }),
  };
  const append = trusted ? undefined : otherInstructions(start);
  const emitRawSDKMessages = [
    { type: 'result' },
    ...['hook_response', 'api_retry'].map((subtype) => ({ type: 'system', subtype })),
  ];
  return {
    env: {
      [PLAN_FIELD_VARIABLE]: `"file_path":${JSON.stringify(posix.join(home, 'plans/')).slice(0, -1)}`,
      CLAUDE_CODE_ENABLE_TODO_TOOLS: env.CLAUDE_CODE_ENABLE_TODO_TOOLS ?? '1',
      ...(!trusted && { CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1' }),
    },
    sessionMeta: {
      claudeCode: { options, emitRawSDKMessages },
      systemPrompt: append && { append },
    },
  };
}
