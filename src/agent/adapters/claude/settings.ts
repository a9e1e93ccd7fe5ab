// Builds Claude's launch settings, so that it asks about everything that a rule covers and ignores
// an untrusted repository's settings.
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

/** The Claude tools that a rule for each kind of tool covers. */
const TOOLS_OF_KIND = new Map([
  ['bash', SHELL_TOOLS],
  ['read', ['Read', 'LSP', ...SEARCH_TOOLS]],
  ['edit', EDIT_TOOLS],
  ['write', EDIT_TOOLS],
  ['webfetch', ['WebFetch', 'WebSearch', 'Monitor']],
]);

/** Claude's rules are case-sensitive and Holdfast's are not. These names have inner capitals. */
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

/**
 * The environment variable that holds the JSON prefix of `file_path` for a file in the plans
 * directory.
 */
const PLAN_FIELD_VARIABLE = 'HOLDFAST_PLAN_FIELD';

const DENY = {
  hookSpecificOutput: {
    hookEventName: 'PreToolUse',
    permissionDecision: 'deny',
    permissionDecisionReason: 'Plan mode forbids it.',
  },
};

/** `exemption` is a shell `case` branch that matches the calls to let through. */
function denyInPlanMode(tools: string[], exemption = ''): object {
  const command = `case "$(cat)" in ${exemption} *'"permission_mode":"plan"'*) echo '${JSON.stringify(DENY)}' ;; esac`;
  return { matcher: `^(?:${tools.join('|')})$`, hooks: [{ type: 'command', command }] };
}

/**
 * Used when a PermissionRequest hook exists, since that hook could approve a tool that only asks.
 */
const DENY_IN_PLAN_MODE = [
  denyInPlanMode([...SHELL_TOOLS, 'mcp__.*']),
  // Claude resolves a path before a hook sees it.
  denyInPlanMode(EDIT_TOOLS, `*"$${PLAN_FIELD_VARIABLE}"*) ;;`),
];

/** Returns the names of the Claude tools that a rule can cover. */
export function toolsNamedBy(rule: Restriction): string[] {
  if (rule.kind === 'shell') return SHELL_TOOLS;
  if (rule.kind === 'domain') return ['WebFetch', 'Monitor'];
  const name = rule.name.toLowerCase();
  // Claude always shows its questions to a person, so only a deny rule needs enforcing.
  if (name === 'askuserquestion') return rule.denies ? ['AskUserQuestion'] : [];
  if (name.startsWith('mcp__')) return ['mcp__*'];
  const capitalised = name.charAt(0).toUpperCase() + name.slice(1);
  const originalSpelling = /^[A-Z]/.test(rule.name) ? [rule.name] : [];
  const known = SPELLINGS.find((each) => each.toLowerCase() === name);
  return TOOLS_OF_KIND.get(name) ?? (known ? [known] : [capitalised, ...originalSpelling]);
}

function readStrictJson({ readFile }: LaunchContext, path: string): SettingsFile {
  try {
    return { path, settings: asRecord(JSON.parse(readFile(path)?.trim() || '{}')) };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new HoldfastError(
      'forbidden',
      `${path} is not plain JSON, so Holdfast can't enforce its permissions. Fix the file: ${error.message}`,
    );
  }
}

function rulesIn({ settings }: SettingsFile, list: 'allow' | 'ask' | 'deny'): string[] {
  return asList(asRecord(settings.permissions)[list]).flatMap((rule) => asText(rule) ?? []);
}

/** Ignores async hooks, which cannot decide anything. */
function hasHook({ settings }: SettingsFile, event: string): boolean {
  return asList(asRecord(settings.hooks)[event])
    .flatMap((group) => asList(asRecord(group).hooks))
    .some((hook) => asRecord(hook).async !== true);
}

/**
 * Extracts the ask or deny rules of an untrusted repository, whose settings Claude does not load.
 */
function restrictionsIn(files: SettingsFile[], list: 'ask' | 'deny'): string[] {
  return files.flatMap((file) => {
    const root = posix.resolve(file.path, '../..');
    return (
      rulesIn(file, list)
        // A rule with "!" makes an exception to other rules, which may be the user's.
        .filter((rule) => !/^\w+\(\s*!/.test(rule))
        // In a rule's path, one leading slash means the project directory, and two mean the root.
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

/**
 * Throws if the user's or the administrator's settings would let Claude bypass Holdfast's rules.
 */
function requireAsking(managed: SettingsFile[], inEffect: SettingsFile[]): void {
  // Claude uses whichever answer arrives first, and Holdfast's hooks cannot block another hook's.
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

/**
 * Without project settings, Claude loads only the CLAUDE.md of an added directory. Returns a prompt
 * that points it to the other instruction files.
 */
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

export function launchClaude(context: LaunchContext): AgentLaunch {
  const { cwd, projectDirs, skills, requirements, trusted, env } = context;
  const home = env.CLAUDE_CONFIG_DIR || `${env.HOME}/.claude`;
  const dropIns = context
    .listDirectory(`${MANAGED_DIR}/managed-settings.d`)
    .filter((name) => name.endsWith('.json'));
  const managed = [
    'managed-settings.json',
    ...dropIns.map((name) => `managed-settings.d/${name}`),
  ].map((name) => readStrictJson(context, `${MANAGED_DIR}/${name}`));
  const user = readStrictJson(context, `${home}/settings.json`);
  const project = projectDirs.flatMap((dir) =>
    ['settings.json', 'settings.local.json'].map((name) =>
      readStrictJson(context, `${dir}/.claude/${name}`),
    ),
  );
  const loaded = [...managed, user, ...(trusted ? project : [])];
  const plugins = hooksOfPlugins(context, home, loaded, (path) => readStrictJson(context, path));
  const inEffect = [...loaded, ...plugins];
  const ignored = trusted ? [] : project;
  if (requirements.length > 0) requireAsking(managed, inEffect);

  const runsCommandsInPlanMode = inEffect.some(allowsCommands);
  const planHooks = [
    ...(runsCommandsInPlanMode ? [ASK_IN_PLAN_MODE] : []),
    ...(inEffect.some((file) => hasHook(file, 'PermissionRequest')) ? DENY_IN_PLAN_MODE : []),
  ];
  const hooksAreOff = inEffect.some(
    ({ settings }) => settings.disableAllHooks === true || settings.allowManagedHooksOnly === true,
  );
  const ask = [
    ...requirements,
    ...(runsCommandsInPlanMode && hooksAreOff ? SHELL_TOOLS : []),
    // Claude offers the search tools only if they are allowed, which would let them search any
    // directory.
    ...SEARCH_TOOLS,
    // This tool would move the session out of its directory, even in plan mode.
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
    // Otherwise Claude searches with shell commands, which plan mode and command rules would deny.
    allowedTools: SEARCH_TOOLS,
    disallowedTools: requirements.filter((tool) => tool === 'AskUserQuestion'),
    // Claude loads skills from a plugin: a directory with a subdirectory named "skills".
    plugins: skills && [{ type: 'local', path: posix.dirname(skills), skipMcpDiscovery: true }],
    ...(!trusted && { settingSources: ['user'], additionalDirectories: [cwd] }),
  };
  const append = trusted ? undefined : otherInstructions(context);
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
