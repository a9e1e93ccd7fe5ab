// Reads Gemini CLI's settings, and decides whether Gemini may treat its directory as trusted.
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

/**
 * The files in a repository's `.gemini` that run no code. The first two are for Google's code
 * reviews.
 */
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

/** The effective settings that affect approvals. */
export interface GeminiSettings {
  /** Why Gemini must treat its directory as untrusted, which disables all MCP servers. */
  restriction?: string;
  policyPaths: string[];
  /** The `policyPaths` that come from the definition's arguments. Gemini loads them first. */
  givenPolicyPaths: string[];
  adminPolicyPaths: string[];
  extensionPolicyPaths: string[];
  /** The files whose hooks are enabled, and the names of the disabled hooks. */
  hooks: { files: string[]; disabled: string[] };
  /** Gemini's own safety model (Conseca) checks each tool call. */
  hasChecker: boolean;
  coreTools: string[];
  allowedTools: string[];
  confirmedTools: string[];
  /**
   * The tools that the repository excludes. They apply even while its other settings are ignored.
   */
  excludedTools: string[];
  allowedServers: string[];
  excludedServers: string[];
  /** The servers whose tools Gemini never asks about. */
  trustedServers: string[];
  /** The user has a command that discovers additional tools. */
  discoversTools: boolean;
  hasLogin: boolean;
  hasPlanDirectory: boolean;
}

/** An override is a path, optionally ending in `*`. A leading `!` disables the extension there. */
function isEnabled(overrides: string[], cwd: string): boolean {
  const lastDefined = overrides.findLast((override) => {
    const path = override.replace(/^!/, '');
    return path.endsWith('*') ? `${cwd}/`.startsWith(path.slice(0, -1)) : `${cwd}/` === path;
  });
  return !lastDefined?.startsWith('!');
}

/** Returns the directories of the enabled extensions. */
function extensionsOf(context: LaunchContext, userDirectory: string): string[] {
  const root = `${userDirectory}/extensions`;
  const chosen = optionValues(context.args, '--extensions', '-e')?.map((name) =>
    name.toLowerCase(),
  );
  const states = enablement.parse(readSettings(context, `${root}/extension-enablement.json`));
  return context.listDirectory(root).flatMap((entry) => {
    const { type, source } = readSettings(
      context,
      `${root}/${entry}/.gemini-extension-install.json`,
    );
    const directory = type === 'link' ? String(source) : `${root}/${entry}`;
    const name = String(readSettings(context, `${directory}/gemini-extension.json`).name ?? entry);
    const isOn = chosen?.length
      ? chosen.includes(name.toLowerCase())
      : isEnabled(states[name]?.overrides ?? [], context.cwd);
    return isOn ? directory : [];
  });
}

/**
 * Returns a harmful `.env` of the repository that Gemini would load. `files` are the user and
 * system settings.
 */
function activeDotenv(context: LaunchContext, files: string[]): string | undefined {
  const all = files.map((path) => readSettings(context, path));
  const ignores = all.map((each) => layer.parse(each).advanced?.ignoreLocalEnv);
  if (ignores.findLast((each) => each !== undefined)) return undefined;
  const expanded = new Set(
    [...JSON.stringify(all).matchAll(VARIABLE)].flatMap(([, bare, braced]) => bare ?? braced ?? []),
  );
  return context.projectDirs
    .map((each) => `${each}/.env`)
    .find((path) => context.exists(path) && !isInertDotenv(context, path, expanded));
}

/** Returns the first repository file that would take effect if Gemini trusted its directory. */
function activeFile(context: LaunchContext, userDirectory: string): string | undefined {
  const { cwd, projectDirs } = context;
  const projectConfig = `${cwd}/.gemini`;
  if (projectConfig === userDirectory) return undefined;
  const settings = `${projectConfig}/settings.json`;
  // A file that is too large to read here counts as active, since Gemini would still read it.
  const inert =
    context.readFile(settings) !== undefined &&
    inertSettings.safeParse(readSettings(context, settings)).success;
  return [
    ...(inert ? [] : [settings]),
    ...context
      .listDirectory(projectConfig)
      .flatMap((name) => (INERT_FILES.includes(name) ? [] : `${projectConfig}/${name}`)),
    `${cwd}/.agents/skills`,
    // Gemini searches parent directories only for this file and `.env`.
    ...projectDirs.map((each) => `${each}/.gemini/.env`),
  ].find((path) => context.exists(path));
}

function restrictionOf(
  context: LaunchContext,
  userDirectory: string,
  files: string[],
): string | undefined {
  const { env, trusted } = context;
  if (env.GEMINI_RESTRICTED_MODE === 'true' || env.GEMINI_CLI_TRUST_WORKSPACE === 'false')
    return 'Gemini CLI starts no MCP servers while GEMINI_RESTRICTED_MODE or GEMINI_CLI_TRUST_WORKSPACE marks its directory as untrusted.';
  if (trusted) return undefined;
  const advice = 'If you trust the repository, run "holdfast agent trust".';
  const file = activeFile(context, userDirectory);
  if (file) return `Gemini CLI starts MCP servers only where it also loads ${file}. ${advice}`;
  const dotenv = activeDotenv(context, files);
  return (
    dotenv &&
    `Gemini CLI starts MCP servers only where it also loads ${dotenv}, whose variables might steer it or its commands. ${advice} Otherwise turn on advanced.ignoreLocalEnv in Gemini's settings.`
  );
}

export function effectiveSettings(context: LaunchContext): GeminiSettings {
  const { env, cwd, args } = context;
  const home = env.GEMINI_CLI_HOME || env.HOME || homedir();
  const directory = `${home}/.gemini`;
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || `${SYSTEM_DIRECTORY}/settings.json`;
  const defaults = env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || `${dirname(system)}/system-defaults.json`;
  const [user, project] = [`${directory}/settings.json`, `${cwd}/.gemini/settings.json`];
  const restriction = restrictionOf(context, directory, [defaults, user, system]);
  const files = [defaults, user, ...(restriction ? [] : [project]), system];
  const read = (path: string): Layer => layer.parse(readSettings(context, path));
  const layers = files.map(read);
  const extensions = extensionsOf(context, directory);
  const hasHooks =
    layers.map(({ hooksConfig }) => hooksConfig?.enabled).findLast((each) => each !== undefined) ??
    true;
  const lastDefined = (pick: (each: Layer) => string[] | undefined): string[] =>
    layers.map(pick).findLast((list) => list) ?? [];
  const resolvePath = (path: string): string =>
    resolve(
      cwd,
      path
        .replace(/^~(?=\/|$)/, () => home)
        .replace(VARIABLE, (whole, bare, braced) => env[bare ?? braced] ?? whole),
    );
  const paths = (field: 'policyPaths' | 'adminPolicyPaths'): string[] => [
    ...new Set(layers.flatMap((each) => each[field] ?? []).map(resolvePath)),
  ];
  const servers = new Map(layers.flatMap(({ mcpServers = {} }) => Object.entries(mcpServers)));
  // A command-line option replaces the setting.
  const givenPolicyPaths = optionValues(args, '--policy')?.map(resolvePath);
  const policyPaths = givenPolicyPaths ?? paths('policyPaths');
  return {
    restriction,
    policyPaths: policyPaths.length > 0 ? policyPaths : [`${directory}/policies`],
    givenPolicyPaths: givenPolicyPaths ?? [],
    adminPolicyPaths: [
      `${SYSTEM_DIRECTORY}/policies`,
      ...(optionValues(args, '--admin-policy')?.map(resolvePath) ?? paths('adminPolicyPaths')),
    ],
    extensionPolicyPaths: extensions.map((each) => `${each}/policies`),
    hooks: {
      files: hasHooks ? [...files, ...extensions.map((each) => `${each}/hooks/hooks.json`)] : [],
      disabled: layers.flatMap(({ hooksConfig }) => hooksConfig?.disabled ?? []),
    },
    hasChecker: layers.some(({ security }) => security?.enableConseca),
    coreTools: lastDefined(({ tools }) => tools?.core),
    allowedTools:
      optionValues(args, '--allowed-tools') ?? lastDefined(({ tools }) => tools?.allowed),
    confirmedTools: lastDefined(({ tools }) => tools?.confirmationRequired),
    excludedTools: read(project).tools?.exclude ?? [],
    allowedServers:
      optionValues(args, '--allowed-mcp-server-names') ?? lastDefined(({ mcp }) => mcp?.allowed),
    excludedServers: lastDefined(({ mcp }) => mcp?.excluded),
    // A server that Holdfast passes replaces a configured server of the same name.
    trustedServers: [...servers].flatMap(([name, { trust }]) =>
      trust && !context.servers.some((server) => server.name === name) ? name : [],
    ),
    discoversTools: layers.some(({ tools }) => tools?.discoveryCommand),
    hasLogin: layers.some(({ security }) => security?.auth?.selectedType),
    hasPlanDirectory: layers.some(({ general }) => general?.plan?.directory),
  };
}
