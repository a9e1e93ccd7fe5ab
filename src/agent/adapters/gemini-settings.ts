// Reads Gemini CLI's settings, and decides whether it is told that its directory is trusted.
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { maybe } from '../acp/messages.js';
import type { Start } from './adapter.js';

export const SYSTEM_DIRECTORY =
  process.platform === 'darwin' ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';

/** What a repository's `.gemini` can hold that runs nothing. The first two are for Google's code reviews. */
const INERT_FILES = ['config.yaml', 'styleguide.md', 'GEMINI.md', 'commands', 'settings.json'];

const inertSettings = z.strictObject({
  $schema: z.unknown().optional(),
  context: z.strictObject({ fileName: z.unknown().optional() }).optional(),
});

/** An unclosed one reaches to the end, so that no text is scanned twice. */
const STRING_OR_COMMENT = /("(?:[^"\\]|\\.?)*"?)|\/\/.*|\/\*[^]*?(?:\*\/|$)/g;

const names = maybe(z.array(z.string()));

const layer = z.object({
  policyPaths: names,
  adminPolicyPaths: names,
  tools: maybe(
    z.object({
      core: names,
      allowed: names,
      confirmationRequired: names,
      exclude: names,
      discoveryCommand: maybe(z.string()),
    }),
  ),
  mcp: maybe(z.object({ allowed: names, excluded: names })),
  mcpServers: maybe(z.record(z.string(), z.object({ trust: z.unknown().optional() }).catch({}))),
  security: maybe(z.object({ auth: maybe(z.object({ selectedType: maybe(z.string()) })) })),
  general: maybe(z.object({ plan: maybe(z.object({ directory: maybe(z.string()) })) })),
});
type Layer = z.output<typeof layer>;

/** The settings that will be in force, as far as they bear on approvals. */
export interface Settings {
  /** The user's own `.gemini`. */
  directory: string;
  /** Why Gemini must take its directory for untrusted, which turns all MCP servers off. */
  restriction?: string;
  policyPaths: string[];
  adminPolicyPaths: string[];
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

/** Gemini takes JSON with comments, and does not start if one of its settings files is anything else. */
export function readJson(start: Start, path: string): unknown {
  try {
    return JSON.parse((start.readFile(path) ?? '{}').replace(STRING_OR_COMMENT, '$1 '));
  } catch {
    // The parser's message quotes the file, which may hold secrets.
    throw new HoldfastError(
      'startup_failed',
      `${quote(path)} is not valid JSON. Gemini CLI allows comments in it, but no trailing commas.`,
    );
  }
}

/** The first of the repository's files that would take effect if Gemini trusted its directory. */
function activeFile(start: Start, userDirectory: string): string | undefined {
  const { cwd, projectDirs } = start;
  const own = `${cwd}/.gemini`;
  if (own === userDirectory) return undefined;
  const settings = `${own}/settings.json`;
  // One that is too big to read here is not too big for Gemini.
  const inert =
    start.readFile(settings) !== undefined &&
    inertSettings.safeParse(readJson(start, settings)).success;
  return [
    ...(inert ? [] : [settings]),
    ...start.list(own).flatMap((name) => (INERT_FILES.includes(name) ? [] : `${own}/${name}`)),
    `${cwd}/.agents/skills`,
    // Only these does it also look for further up.
    ...projectDirs.flatMap((each) => [`${each}/.gemini/.env`, `${each}/.env`]),
  ].find((path) => start.exists(path));
}

function restrictionOf(start: Start, userDirectory: string): string | undefined {
  const { env, trusted } = start;
  if (env.GEMINI_RESTRICTED_MODE === 'true' || env.GEMINI_CLI_TRUST_WORKSPACE === 'false')
    return 'Gemini CLI starts no MCP servers while GEMINI_RESTRICTED_MODE or GEMINI_CLI_TRUST_WORKSPACE marks its directory as untrusted.';
  const file = trusted ? undefined : activeFile(start, userDirectory);
  return (
    file &&
    `Gemini CLI starts MCP servers only where it also loads ${file}. If you trust the repository, run "holdfast agent trust".`
  );
}

export function readSettings(start: Start): Settings {
  const { env, cwd } = start;
  const home = env.GEMINI_CLI_HOME || env.HOME || homedir();
  const directory = `${home}/.gemini`;
  const restriction = restrictionOf(start, directory);
  const read = (path: string): Layer => layer.catch({}).parse(readJson(start, path));
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || `${SYSTEM_DIRECTORY}/settings.json`;
  const project = read(`${cwd}/.gemini/settings.json`);
  const layers = [
    read(env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || `${dirname(system)}/system-defaults.json`),
    read(`${directory}/settings.json`),
    restriction ? {} : project,
    read(system),
  ];
  const last = (pick: (each: Layer) => string[] | undefined): string[] =>
    layers.map(pick).findLast((list) => list) ?? [];
  const placeOf = (path: string): string =>
    resolve(
      cwd,
      path
        .replace(/^~(?=\/|$)/, () => home)
        .replace(/\$(?:(\w+)|\{(\w+)\})/g, (whole, bare, braced) => env[bare ?? braced] ?? whole),
    );
  const paths = (field: 'policyPaths' | 'adminPolicyPaths'): string[] => [
    ...new Set(layers.flatMap((each) => each[field] ?? []).map(placeOf)),
  ];
  const servers = new Map(layers.flatMap(({ mcpServers = {} }) => Object.entries(mcpServers)));
  const policyPaths = paths('policyPaths');
  return {
    ...{ directory, restriction },
    policyPaths: policyPaths.length > 0 ? policyPaths : [`${directory}/policies`],
    adminPolicyPaths: [`${SYSTEM_DIRECTORY}/policies`, ...paths('adminPolicyPaths')],
    coreTools: last(({ tools }) => tools?.core),
    allowedTools: last(({ tools }) => tools?.allowed),
    confirmedTools: last(({ tools }) => tools?.confirmationRequired),
    excludedTools: project.tools?.exclude ?? [],
    allowedServers: last(({ mcp }) => mcp?.allowed),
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
