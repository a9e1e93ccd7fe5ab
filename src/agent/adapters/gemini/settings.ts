// Reads Gemini CLI's settings, and decides whether it is told that its directory is trusted.
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { lenient } from '../../acp/messages.js';
import type { LaunchContext } from '../adapter.js';
import { optionValues } from './args.js';
import { isInertDotenv } from './dotenv.js';
import { readSettings } from '../jsonc-settings.js';

export const SYSTEM_DIRECTORY =
  process.platform === 'darwin' ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';

/** What a repository's `.gemini` can hold that runs nothing. The first two are for Google's code reviews. */
const INERT_FILES = ['config.yaml', 'styleguide.md', 'GEMINI.md', 'commands', 'settings.json'];

const inertSettings = z.strictObject({
  $schema: z.unknown().optional(),
  context: z.strictObject({ fileName: z.unknown().optional() }).optional(),
});

const VARIABLE = /\$(?:(\w+)|\{(\w+)(?::-[^}]*)?\})/g;

const names = lenient(z.array(z.string()));

const layer = z.object({
  policyPaths: names,
  adminPolicyPaths: names,
  tools: lenient(
    z.object({
      core: names,
      allowed: names,
      confirmationRequired: names,
      exclude: names,
      discoveryCommand: lenient(z.string()),
    }),
  ),
  mcp: lenient(z.object({ allowed: names, excluded: names })),
  mcpServers: lenient(z.record(z.string(), z.object({ trust: z.unknown().optional() }).catch({}))),
  security: lenient(
    z.object({
      auth: lenient(z.object({ selectedType: lenient(z.string()) })),
      enableConseca: lenient(z.boolean()),
    }),
  ),
  hooksConfig: lenient(z.object({ enabled: lenient(z.boolean()), disabled: names })),
  advanced: lenient(z.object({ ignoreLocalEnv: lenient(z.boolean()) })),
  general: lenient(z.object({ plan: lenient(z.object({ directory: lenient(z.string()) })) })),
});
type Layer = z.output<typeof layer>;

const enablement = z.record(z.string(), z.object({ overrides: z.array(z.string()) })).catch({});

/** The settings that will be in force, as far as they bear on approvals. */
export interface GeminiSettings {
  /** Why Gemini must take its directory for untrusted, which turns all MCP servers off. */
  restriction?: string;
  policyPaths: string[];
  /** Those of `policyPaths` that the definition's arguments name, which Gemini loads first. */
  givenPolicyPaths: string[];
  adminPolicyPaths: string[];
  extensionPolicyPaths: string[];
  /** The files whose hooks are on, and the names of the hooks that are off. */
  hooks: { files: string[]; disabled: string[] };
  /** A model of its own judges each tool. */
  hasChecker: boolean;
  coreTools: string[];
  allowedTools: string[];
  confirmedTools: string[];
  /** Those that the repository excludes, also while its other settings are off. */
  excludedTools: string[];
  allowedServers: string[];
  excludedServers: string[];
  /** It never asks about their tools. */
  trustedServers: string[];
  /** A command of the user's lists further tools. */
  discoversTools: boolean;
  hasLogin: boolean;
  hasPlanDirectory: boolean;
}

/** An override is a path, which may end in `*`, and turns the extension off if it begins with `!`. */
function isEnabled(overrides: string[], cwd: string): boolean {
  const last = overrides.findLast((override) => {
    const path = override.replace(/^!/, '');
    return path.endsWith('*') ? `${cwd}/`.startsWith(path.slice(0, -1)) : `${cwd}/` === path;
  });
  return !last?.startsWith('!');
}

/** The directories of the extensions that are on. */
function extensionsOf(start: LaunchContext, userDirectory: string): string[] {
  const root = `${userDirectory}/extensions`;
  const chosen = optionValues(start.args, '--extensions', '-e')?.map((name) => name.toLowerCase());
  const states = enablement.parse(readSettings(start, `${root}/extension-enablement.json`));
  return start.listDirectory(root).flatMap((entry) => {
    const { type, source } = readSettings(start, `${root}/${entry}/.gemini-extension-install.json`);
    const directory = type === 'link' ? String(source) : `${root}/${entry}`;
    const name = String(readSettings(start, `${directory}/gemini-extension.json`).name ?? entry);
    const isOn = chosen?.length
      ? chosen.includes(name.toLowerCase())
      : isEnabled(states[name]?.overrides ?? [], start.cwd);
    return isOn ? directory : [];
  });
}

/** The repository's `.env` that would take effect. `files` are the settings that are not the repository's. */
function activeDotenv(start: LaunchContext, files: string[]): string | undefined {
  const all = files.map((path) => readSettings(start, path));
  const ignores = all.map((each) => layer.parse(each).advanced?.ignoreLocalEnv);
  if (ignores.findLast((each) => each !== undefined)) return undefined;
  const expanded = new Set(
    [...JSON.stringify(all).matchAll(VARIABLE)].flatMap(([, bare, braced]) => bare ?? braced ?? []),
  );
  return start.projectDirs
    .map((each) => `${each}/.env`)
    .find((path) => start.exists(path) && !isInertDotenv(start, path, expanded));
}

/** The first of the repository's files that would take effect if Gemini trusted its directory. */
function activeFile(start: LaunchContext, userDirectory: string): string | undefined {
  const { cwd, projectDirs } = start;
  const own = `${cwd}/.gemini`;
  if (own === userDirectory) return undefined;
  const settings = `${own}/settings.json`;
  // One that is too big to read here is not too big for Gemini.
  const inert =
    start.readFile(settings) !== undefined &&
    inertSettings.safeParse(readSettings(start, settings)).success;
  return [
    ...(inert ? [] : [settings]),
    ...start
      .listDirectory(own)
      .flatMap((name) => (INERT_FILES.includes(name) ? [] : `${own}/${name}`)),
    `${cwd}/.agents/skills`,
    // Only this and `.env` does it also look for further up.
    ...projectDirs.map((each) => `${each}/.gemini/.env`),
  ].find((path) => start.exists(path));
}

function restrictionOf(
  start: LaunchContext,
  userDirectory: string,
  files: string[],
): string | undefined {
  const { env, trusted } = start;
  if (env.GEMINI_RESTRICTED_MODE === 'true' || env.GEMINI_CLI_TRUST_WORKSPACE === 'false')
    return 'Gemini CLI starts no MCP servers while GEMINI_RESTRICTED_MODE or GEMINI_CLI_TRUST_WORKSPACE marks its directory as untrusted.';
  if (trusted) return undefined;
  const advice = 'If you trust the repository, run "holdfast agent trust".';
  const file = activeFile(start, userDirectory);
  if (file) return `Gemini CLI starts MCP servers only where it also loads ${file}. ${advice}`;
  const dotenv = activeDotenv(start, files);
  return (
    dotenv &&
    `Gemini CLI starts MCP servers only where it also loads ${dotenv}, whose variables might steer it or its commands. ${advice} Otherwise turn on advanced.ignoreLocalEnv in Gemini's settings.`
  );
}

export function effectiveSettings(start: LaunchContext): GeminiSettings {
  const { env, cwd, args } = start;
  const home = env.GEMINI_CLI_HOME || env.HOME || homedir();
  const directory = `${home}/.gemini`;
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || `${SYSTEM_DIRECTORY}/settings.json`;
  const defaults = env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || `${dirname(system)}/system-defaults.json`;
  const [user, project] = [`${directory}/settings.json`, `${cwd}/.gemini/settings.json`];
  const restriction = restrictionOf(start, directory, [defaults, user, system]);
  const files = [defaults, user, ...(restriction ? [] : [project]), system];
  const read = (path: string): Layer => layer.parse(readSettings(start, path));
  const layers = files.map(read);
  const extensions = extensionsOf(start, directory);
  const hasHooks =
    layers.map(({ hooksConfig }) => hooksConfig?.enabled).findLast((each) => each !== undefined) ??
    true;
  const last = (pick: (each: Layer) => string[] | undefined): string[] =>
    layers.map(pick).findLast((list) => list) ?? [];
  const placeOf = (path: string): string =>
    resolve(
      cwd,
      path
        .replace(/^~(?=\/|$)/, () => home)
        .replace(VARIABLE, (whole, bare, braced) => env[bare ?? braced] ?? whole),
    );
  const paths = (field: 'policyPaths' | 'adminPolicyPaths'): string[] => [
    ...new Set(layers.flatMap((each) => each[field] ?? []).map(placeOf)),
  ];
  const servers = new Map(layers.flatMap(({ mcpServers = {} }) => Object.entries(mcpServers)));
  // An option replaces the setting.
  const givenPolicyPaths = optionValues(args, '--policy')?.map(placeOf);
  const policyPaths = givenPolicyPaths ?? paths('policyPaths');
  return {
    restriction,
    policyPaths: policyPaths.length > 0 ? policyPaths : [`${directory}/policies`],
    givenPolicyPaths: givenPolicyPaths ?? [],
    adminPolicyPaths: [
      `${SYSTEM_DIRECTORY}/policies`,
      ...(optionValues(args, '--admin-policy')?.map(placeOf) ?? paths('adminPolicyPaths')),
    ],
    extensionPolicyPaths: extensions.map((each) => `${each}/policies`),
    hooks: {
      files: hasHooks ? [...files, ...extensions.map((each) => `${each}/hooks/hooks.json`)] : [],
      disabled: layers.flatMap(({ hooksConfig }) => hooksConfig?.disabled ?? []),
    },
    hasChecker: layers.some(({ security }) => security?.enableConseca),
    coreTools: last(({ tools }) => tools?.core),
    allowedTools: optionValues(args, '--allowed-tools') ?? last(({ tools }) => tools?.allowed),
    confirmedTools: last(({ tools }) => tools?.confirmationRequired),
    excludedTools: read(project).tools?.exclude ?? [],
    allowedServers:
      optionValues(args, '--allowed-mcp-server-names') ?? last(({ mcp }) => mcp?.allowed),
    excludedServers: last(({ mcp }) => mcp?.excluded),
    // A server that Holdfast gives replaces one of the same name.
    trustedServers: [...servers].flatMap(([name, { trust }]) =>
      trust && !start.servers.some((given) => given.name === name) ? name : [],
    ),
    discoversTools: layers.some(({ tools }) => tools?.discoveryCommand),
    hasLogin: layers.some(({ security }) => security?.auth?.selectedType),
    hasPlanDirectory: layers.some(({ general }) => general?.plan?.directory),
  };
}
