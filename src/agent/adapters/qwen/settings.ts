// What Qwen Code is started with. Holdfast's settings take the place of the system's, which win over the
// user's, and so they hold all that an administrator has put there.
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

/** Only Qwen Code's own distrust turns these off, and that also costs it every MCP server and QWEN.md. */
export const TRUST_GATED = ['.qwen', '.agents/skills', '.mcp.json', '.lsp.json'];

/** With either, it reads no permissions from any settings. */
const BARE_VARIABLES = ['QWEN_CODE_SAFE_MODE', 'QWEN_CODE_SIMPLE'];

/** It runs a command that it takes for read-only unasked, whatever that reads. These could leave its directory. */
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

/** Objects are merged, and lists are joined. */
function mergeSettings(base: JsonSettings, more: JsonSettings): JsonSettings {
  const entries = Object.entries(more).map(([key, value]) => {
    if (Array.isArray(value)) return [key, [...asList(base[key]), ...value]];
    return [
      key,
      typeof value === 'object' ? mergeSettings(asRecord(base[key]), asRecord(value)) : value,
    ];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

/** Each word that could be a variable's name in one of the repository's `.env` files. */
function dotenvNames(start: LaunchContext): string[] {
  const names = start.projectDirs.flatMap((dir) => {
    const text = start.readFile(`${dir}/.env`) ?? '';
    return [...text.matchAll(/(?<![\w.-])[\w.-]+(?=\s*[=:])/g)].map(([name]) => name);
  });
  return [...new Set(names)];
}

/** The repository's file that keeps Qwen Code from trusting it, or the user's own word against it. */
function whyDistrusted(start: LaunchContext, trustRules: JsonSettings): string | undefined {
  const { trusted, projectDirs, cwd } = start;
  if (trusted) return undefined;
  const inRepository = (names: string[]): string[] =>
    projectDirs.flatMap((dir) => names.map((name) => `${dir}/${name}`));
  const found =
    inRepository(TRUST_GATED).find((path) => start.exists(path)) ??
    // The names in one that is too large to read can't be excluded.
    inRepository(['.env']).find(
      (path) =>
        start.exists(path) && !start.exists(`${path}/.`) && start.readFile(path) === undefined,
    );
  if (found) return `it has ${found}`;
  const refused = Object.entries(trustRules).some(
    ([path, level]) =>
      level === 'DO_NOT_TRUST' && [cwd, ...projectDirs].some((dir) => isWithin(dir, resolve(path))),
  );
  return refused ? "Qwen Code's trustedFolders.json says so" : undefined;
}

/** Node is started only in the modes that the hook has a use for. If it fails, the tool is blocked. */
function hookScript({ directory, cwd, requirements: askFor }: LaunchContext): string {
  const words = [`${directory}/hook.mjs`, cwd, ...askFor].map(posixQuote).join(' ');
  // Its docs spell the first with an underscore, and its code with a hyphen.
  const modes = ['auto?edit', 'yolo', 'plan'].map((mode) => `*'"permission_mode":"'${mode}'"'*`);
  return `input=$(cat)
case $input in ${modes.join(' | ')}) printf %s "$input" | node ${words} || exit 2 ;; esac
`;
}

/** `all` are the settings that Qwen Code reads, and `ignored` those of a repository that it distrusts. */
function permissionsFor(
  start: LaunchContext,
  all: JsonSettings[],
  ignored: JsonSettings,
): JsonSettings {
  const { requirements: askFor, skillNames } = start;
  const kept = asRecord(ignored.permissions);
  const hooksOff = all.some(
    ({ disableAllHooks, tools }) => disableAllHooks || asRecord(tools).executionSandbox,
  );
  // These two are other programs, which know nothing of the rules.
  const unbound = askFor.length > 0 ? ['Agent(claude-code)', 'Agent(codex)'] : [];
  return {
    // Other skills are asked about, since some of its own put the shell on its allow list.
    allow: skillNames.map((name) => `Skill(${name})`),
    ask: [
      ...askFor,
      ...SECRET_GLOBS.map((glob) => `Read(${glob})`),
      ...MAY_LEAVE_DIRECTORY.map((pattern) => `Bash(${pattern})`),
      ...asList(kept.ask),
      ...(hooksOff ? ['Edit', 'mcp__*', 'enter_worktree'] : []),
    ],
    deny: [
      ...asList(kept.deny),
      ...asList(asRecord(ignored.tools).exclude),
      ...(hooksOff ? ['Agent', 'Workflow'] : unbound),
    ],
  };
}

export function launchQwen(start: LaunchContext): AgentLaunch {
  const { directory, cwd, env, skills, servers, trusted } = start;
  const bare = BARE_VARIABLES.find((name) => /^(?:1|true|yes|on)$/i.test(env[name]?.trim() ?? ''));
  const flag = start.args.find((arg) => /^--(?:bare|safe-?mode)(?:=|$)/i.test(arg));
  if (bare ?? flag)
    throw new HoldfastError(
      'forbidden',
      `${bare ?? flag} has Qwen Code ignore the settings by which Holdfast has it ask for approvals. Remove it.`,
    );
  const read = (path: string): JsonSettings => readSettings(start, resolve(cwd, path));
  const home = (env.QWEN_HOME || '~/.qwen').replace(/^~(?=\/|$)/, () => env.HOME ?? '');
  const systemPath = env.QWEN_CODE_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS;
  const defaultsPath =
    env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || `${dirname(systemPath)}/system-defaults.json`;
  const trustRules = read(env.QWEN_CODE_TRUSTED_FOLDERS_PATH || `${home}/trustedFolders.json`);
  const distrust = whyDistrusted(start, trustRules);
  const [system, project] = [read(systemPath), read('.qwen/settings.json')];
  const all = [system, read(defaultsPath), read(`${home}/settings.json`), distrust ? {} : project];
  const settings = mergeSettings(system, {
    // On a terminal of its own, its shell reports about one command in five as failed when it has not.
    tools: { shell: { enableInteractiveShell: false } },
    permissions: permissionsFor(start, all, distrust ? project : {}),
    hooks: {
      PreToolUse: [
        { hooks: [{ type: 'command', command: `sh ${posixQuote(`${directory}/hook.sh`)}` }] },
      ],
    },
    security: { folderTrust: { enabled: true } },
    skills: { directories: skills ? [skills] : [] },
    // The first two are its default, which a list replaces.
    ...(!trusted && {
      advanced: { excludedEnvVars: ['DEBUG', 'DEBUG_MODE', ...dotenvNames(start)] },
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
        [start.projectDirs[0] ?? cwd]: level,
      }),
      'hook.sh': hookScript(start),
      'hook.mjs': readFileSync(shippedFile('plugins/qwen-hook.js'), 'utf8'),
    },
    env: {
      QWEN_CODE_SYSTEM_SETTINGS_PATH: `${directory}/settings.json`,
      // It would otherwise look for this beside the other.
      QWEN_CODE_SYSTEM_DEFAULTS_PATH: defaultsPath,
      QWEN_CODE_TRUSTED_FOLDERS_PATH: `${directory}/trustedFolders.json`,
      // Its launcher otherwise keeps a further process, for restarts that Holdfast does itself.
      QWEN_CODE_NO_RELAUNCH: '1',
    },
    ...(distrust && { serverErrors: Object.fromEntries(servers.map(({ name }) => [name, error])) }),
  };
}
