// Builds Qwen Code's launch settings. They replace the system settings, which override the user's,
// so they must also include everything that an administrator has put there.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { HoldfastError } from '../../../protocol/errors.js';
import { shippedFile } from '../../../system/installation.js';
import { isWithin } from '../../../system/paths.js';
import { posixQuote } from '../../../terminal/shell/quoting.js';
import { asRecord } from '../../acp/tool-report.js';
import { SECRET_GLOBS } from '../../../workspace/secret-files.js';
import type { AgentLaunch, LaunchContext } from '../adapter.js';
import { asList, readSettings, type JsonSettings } from '../jsonc-settings.js';

/**
 * Qwen Code ignores these only in a directory it distrusts, where it also drops all MCP servers and
 * QWEN.md.
 */
export const TRUST_GATED = ['.qwen', '.agents/skills', '.mcp.json', '.lsp.json'];

/** If either variable is set, Qwen Code ignores the permissions in all settings. */
const BARE_VARIABLES = ['QWEN_CODE_SAFE_MODE', 'QWEN_CODE_SIMPLE'];

/**
 * Qwen Code runs commands that it considers read-only without asking, whatever they read. These
 * patterns match commands that could read outside the directory.
 */
const MAY_LEAVE_DIRECTORY = [
  '* /*',
  '*"/*',
  "*'/*",
  '*=/*',
  '*</*',
  '*~*',
  '*..*',
  '*$*',
  '*\\*',
  'cd',
];

const SYSTEM_SETTINGS =
  process.platform === 'darwin'
    ? '/Library/Application Support/QwenCode/settings.json'
    : '/etc/qwen-code/settings.json';

/** Merges objects recursively, and concatenates lists. */
function mergeSettings(base: JsonSettings, overrides: JsonSettings): JsonSettings {
  const entries = Object.entries(overrides).map(([key, value]) => {
    if (Array.isArray(value)) return [key, [...asList(base[key]), ...value]];
    return [
      key,
      typeof value === 'object' ? mergeSettings(asRecord(base[key]), asRecord(value)) : value,
    ];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

/** Returns every word in the repository's `.env` files that could be a variable name. */
function dotenvNames(context: LaunchContext): string[] {
  const names = context.projectDirs.flatMap((dir) => {
    const text = context.readFile(`${dir}/.env`) ?? '';
    return [...text.matchAll(/(?<![\w.-])[\w.-]+(?=\s*[=:])/g)].map(([name]) => name);
  });
  return [...new Set(names)];
}

/**
 * Returns why Qwen Code must distrust the repository: a file in it, or the user's own trust
 * settings.
 */
function whyDistrusted(context: LaunchContext, trustRules: JsonSettings): string | undefined {
  const { trusted, projectDirs, cwd } = context;
  if (trusted) return undefined;
  const inRepository = (names: string[]): string[] =>
    projectDirs.flatMap((dir) => names.map((name) => `${dir}/${name}`));
  const found =
    inRepository(TRUST_GATED).find((path) => context.exists(path)) ??
    // The variables of a `.env` that is too large to read can't be excluded.
    inRepository(['.env']).find(
      (path) =>
        context.exists(path) &&
        !context.exists(`${path}/.`) &&
        context.readFile(path) === undefined,
    );
  if (found) return `it has ${found}`;
  const distrustedByUser = Object.entries(trustRules).some(
    ([path, level]) =>
      level === 'DO_NOT_TRUST' && [cwd, ...projectDirs].some((dir) => isWithin(dir, resolve(path))),
  );
  return distrustedByUser ? "Qwen Code's trustedFolders.json says so" : undefined;
}

/**
 * The script starts Node only in the modes that need the hook. If the hook fails, the tool is
 * blocked.
 */
function hookScript({ directory, cwd, requirements }: LaunchContext): string {
  const words = [`${directory}/hook.mjs`, cwd, ...requirements].map(posixQuote).join(' ');
  // Qwen's docs spell the first mode with an underscore, and its code with a hyphen.
  const modes = ['auto?edit', 'yolo', 'plan'].map((mode) => `*'"permission_mode":"'${mode}'"'*`);
  return `input=$(cat)
case $input in ${modes.join(' | ')}) printf %s "$input" | node ${words} || exit 2 ;; esac
`;
}

/**
 * `loaded` are the settings that Qwen Code reads, and `ignored` those of a distrusted repository.
 */
function permissionsFor(
  context: LaunchContext,
  loaded: JsonSettings[],
  ignored: JsonSettings,
): JsonSettings {
  const { requirements, skillNames } = context;
  const repositoryRules = asRecord(ignored.permissions);
  const hooksOff = loaded.some(
    ({ disableAllHooks, tools }) => disableAllHooks || asRecord(tools).executionSandbox,
  );
  // These two sub-agents are other programs, which ignore the rules.
  const externalAgents = requirements.length > 0 ? ['Agent(claude-code)', 'Agent(codex)'] : [];
  return {
    // Other skills need approval, since some built-in ones add the shell to the allow list.
    allow: skillNames.map((name) => `Skill(${name})`),
    ask: [
      ...requirements,
      ...SECRET_GLOBS.map((glob) => `Read(${glob})`),
      ...MAY_LEAVE_DIRECTORY.map((pattern) => `Bash(${pattern})`),
      ...asList(repositoryRules.ask),
      ...(hooksOff ? ['Edit', 'mcp__*', 'enter_worktree'] : []),
    ],
    deny: [
      ...asList(repositoryRules.deny),
      ...asList(asRecord(ignored.tools).exclude),
      ...(hooksOff ? ['Agent', 'Workflow'] : externalAgents),
    ],
  };
}

export function launchQwen(context: LaunchContext): AgentLaunch {
  const { directory, cwd, env, skills, servers, trusted } = context;
  const bare = BARE_VARIABLES.find((name) => /^(?:1|true|yes|on)$/i.test(env[name]?.trim() ?? ''));
  const flag = context.args.find((arg) => /^--(?:bare|safe-?mode)(?:=|$)/i.test(arg));
  if (bare ?? flag)
    throw new HoldfastError(
      'forbidden',
      `${bare ?? flag} makes Qwen Code ignore the settings that Holdfast needs to make it ask for approvals. Remove it.`,
    );
  const read = (path: string): JsonSettings => readSettings(context, resolve(cwd, path));
  const home = (env.QWEN_HOME || '~/.qwen').replace(/^~(?=\/|$)/, () => env.HOME ?? '');
  const systemPath = env.QWEN_CODE_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS;
  const defaultsPath =
    env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || `${dirname(systemPath)}/system-defaults.json`;
  const trustRules = read(env.QWEN_CODE_TRUSTED_FOLDERS_PATH || `${home}/trustedFolders.json`);
  const distrust = whyDistrusted(context, trustRules);
  const [system, project] = [read(systemPath), read('.qwen/settings.json')];
  const loaded = [
    system,
    read(defaultsPath),
    read(`${home}/settings.json`),
    distrust ? {} : project,
  ];
  const settings = mergeSettings(system, {
    // With its own terminal, Qwen's shell wrongly reports about one command in five as failed.
    tools: { shell: { enableInteractiveShell: false } },
    permissions: permissionsFor(context, loaded, distrust ? project : {}),
    hooks: {
      PreToolUse: [
        { hooks: [{ type: 'command', command: `sh ${posixQuote(`${directory}/hook.sh`)}` }] },
      ],
    },
    security: { folderTrust: { enabled: true } },
    skills: { directories: skills ? [skills] : [] },
    // The first two names are Qwen's default, which this list replaces.
    ...(!trusted && {
      advanced: { excludedEnvVars: ['DEBUG', 'DEBUG_MODE', ...dotenvNames(context)] },
    }),
  });
  const level = distrust ? 'DO_NOT_TRUST' : 'TRUST_FOLDER';
  const error = `Qwen Code starts no MCP server in this repository, which is not trusted: ${distrust}. Run "holdfast agent trust".`;
  return {
    files: {
      'settings.json': JSON.stringify(settings),
      'trustedFolders.json': JSON.stringify({
        ...trustRules,
        [cwd]: level,
        [context.projectDirs[0] ?? cwd]: level,
      }),
      'hook.sh': hookScript(context),
      'hook.mjs': readFileSync(shippedFile('plugins/qwen-hook.js'), 'utf8'),
    },
    env: {
      QWEN_CODE_SYSTEM_SETTINGS_PATH: `${directory}/settings.json`,
      // Qwen would otherwise look for the defaults next to Holdfast's settings file.
      QWEN_CODE_SYSTEM_DEFAULTS_PATH: defaultsPath,
      QWEN_CODE_TRUSTED_FOLDERS_PATH: `${directory}/trustedFolders.json`,
      // Qwen's launcher otherwise keeps an extra process for restarts, which Holdfast handles
      // itself.
      QWEN_CODE_NO_RELAUNCH: '1',
    },
    ...(distrust && { serverErrors: Object.fromEntries(servers.map(({ name }) => [name, error])) }),
  };
}
