// The adapter for OpenCode. The part that runs inside OpenCode's process is
// plugins/opencode-plugin.js.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { HoldfastError } from '../../protocol/errors.js';
import type { PermissionRule } from '../../protocol/permission-rule.js';
import { shippedFile } from '../../system/installation.js';
import { pathPrefixes, isWithin } from '../../system/paths.js';
import { asRecord, mcpToolsNamed, asText } from '../acp/tool-report.js';
import type { Adapter, AgentLaunch, LaunchContext } from './adapter.js';
import { asList, parseSettings, readSettings } from './jsonc-settings.js';
import { parseQuestions } from './question-tool.js';

const CONFIG_FILES = ['opencode.json', 'opencode.jsonc'];

/** OpenCode uses the first of these that the repository has. */
const INSTRUCTION_FILES = ['AGENTS.md', 'CLAUDE.md', 'CONTEXT.md'];

/**
 * The kinds of OpenCode's built-in tools. Its own reports are unreliable: it also gives some MCP
 * tools a kind, and gives a request the kind of the permission instead of the tool.
 */
const KINDS = new Map(
  Object.entries({
    execute: ['bash'],
    read: ['read', 'lsp'],
    search: ['glob', 'grep'],
    edit: ['edit', 'write', 'apply_patch'],
    fetch: ['webfetch', 'websearch'],
    think: ['todowrite', 'skill', 'question', 'invalid'],
  }).flatMap(([kind, names]) => names.map((name) => [name, kind])),
);

/** The no-op that the plugin prefixes to each command line. */
const NO_OP = /^:; /;

/**
 * Returns the extra OpenCode permissions to ask about. Commands, edits, fetches and added tools
 * always ask.
 */
function permissionsFor(rule: PermissionRule): string[] {
  const name = rule.kind === 'tool' ? rule.name.toLowerCase() : '';
  if (name === 'read') return ['read', 'glob', 'grep', 'lsp'];
  if (/^(?:list|read)_mcp_resource/.test(name)) return ['read'];
  return /^(?:glob|grep|lsp|skill|todowrite|question)$/.test(name) ? [name] : [];
}

/** Returns the permissions in a config. `tools` is an older way to deny a tool. */
function permissionsIn(settings: unknown): object[] {
  const { tools, permission } = asRecord(settings);
  const disabled = Object.entries(asRecord(tools))
    .filter(([, on]) => on === false)
    .map(([name]) => ({ [/^(?:write|patch)$/.test(name) ? 'edit' : name]: 'deny' }));
  return [...disabled, typeof permission === 'string' ? { '*': permission } : asRecord(permission)];
}

function configFiles(dirs: string[]): string[] {
  return dirs
    .flatMap((dir) => [dir, `${dir}/.opencode`])
    .flatMap((dir) => CONFIG_FILES.map((name) => `${dir}/${name}`));
}

/**
 * Returns the parts of an untrusted repository that still apply: its instructions and its deny
 * rules.
 */
function untrustedParts(context: LaunchContext): { instructions: string[]; repository: object[] } {
  const dirs = context.trusted ? [] : context.projectDirs;
  const instructions = INSTRUCTION_FILES.map((name) =>
    dirs.map((dir) => `${dir}/${name}`).filter((path) => context.exists(path)),
  ).find(({ length }) => length > 0);
  const repository = configFiles(dirs)
    .map((path) => readSettings(context, path))
    .flatMap((settings) => [
      ...permissionsIn(settings).map((permission) => ({ permission })),
      ...[settings.agent, settings.mode]
        .flatMap((agents) => Object.entries(asRecord(agents)))
        .flatMap(([agent, own]) => permissionsIn(own).map((permission) => ({ agent, permission }))),
    ]);
  return { instructions: instructions ?? [], repository };
}

/**
 * OpenCode has a second plugin loader, and no switch stops it from loading the repository's
 * plugins.
 */
function rejectProjectPlugins(context: LaunchContext): void {
  const { cwd, projectDirs, env } = context;
  // Outside a repository, OpenCode searches every parent directory.
  const dirs = context.exists(`${projectDirs.at(-1)}/.git`)
    ? projectDirs
    : pathPrefixes(projectDirs[0] ?? cwd).filter((dir) => !isWithin(env.HOME ?? '/', dir));
  const namesPlugins = (path: string): boolean => {
    const { plugin, plugins } = readSettings(context, path);
    return [plugin ?? [], plugins ?? []].flat().length > 0;
  };
  const found =
    dirs
      .flatMap((dir) => [`${dir}/.opencode/plugin`, `${dir}/.opencode/plugins`])
      .find((path) => context.exists(path)) ?? configFiles(dirs).find(namesPlugins);
  if (found)
    throw new HoldfastError(
      'forbidden',
      `OpenCode would run the plugins in ${found}, and can't be told not to. If you trust the repository, run: holdfast agent trust`,
    );
}

function launch(context: LaunchContext): AgentLaunch {
  const { directory, env, skills, servers, requirements, trusted } = context;
  if (/^(?:1|true|yes|on|y)$/i.test(env.OPENCODE_PURE ?? ''))
    throw new HoldfastError(
      'forbidden',
      'OPENCODE_PURE disables the plugin that Holdfast needs to make OpenCode ask for approvals. Unset it.',
    );
  if (!trusted) rejectProjectPlugins(context);
  const userConfig = parseSettings(env.OPENCODE_CONFIG_CONTENT, 'OPENCODE_CONFIG_CONTENT');
  const agents = asRecord(userConfig.agent);
  const own = {
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      ...userConfig,
      plugin: [...asList(userConfig.plugin), pathToFileURL(`${directory}/holdfast.js`).href],
      // OpenCode continues if a plugin fails to load. Only the plugin unhides this mode, so a
      // failure is safe.
      agent: { ...agents, build: { ...asRecord(agents.build), hidden: true } },
    }),
    // OpenCode also serves HTTP on loopback, by default without authentication.
    OPENCODE_SERVER_USERNAME: 'opencode',
    OPENCODE_SERVER_PASSWORD: randomBytes(16).toString('hex'),
  };
  const options = {
    ...untrustedParts(context),
    requirements,
    servers: servers.map(({ name }) => name),
    skills: skills ? [skills] : [],
    shellEnv: Object.fromEntries(Object.keys(own).map((name) => [name, env[name] ?? ''])),
  };
  return {
    files: {
      'holdfast.js': readFileSync(shippedFile('plugins/opencode-plugin.js'), 'utf8'),
      'options.json': JSON.stringify(options),
    },
    env: {
      ...own,
      OPENCODE_ENABLE_QUESTION_TOOL: '1',
      ...(!trusted && { OPENCODE_DISABLE_PROJECT_CONFIG: '1' }),
    },
  };
}

export const opencode: Adapter = {
  title: 'OpenCode',
  args: ['acp'],
  install: 'npm install --global opencode-ai',
  loginHint: 'run "opencode auth login"',
  agentNamePattern: /^opencode$/i,
  launch,
  launchRequirements: (rules) => rules.flatMap(permissionsFor),
  projectSettings: ['.opencode', ...CONFIG_FILES],
  modes: { asking: { mode: 'build' }, plan: { mode: 'plan' } },
  acceptsImages: true,
  acceptsSkills: true,
  compressCommand: '/compact',
  // A review runs in a sub-agent.
  blockedCommands: ['review'],

  normalizeTool({ rawInput, rawOutput, locations }, report, { known, servers }) {
    const name = known?.name ?? report.name ?? '';
    const kind = KINDS.get(name) ?? 'other';
    const input = asRecord(rawInput);
    const { exit } = asRecord(asRecord(rawOutput).metadata);
    const command = report.command?.replace(NO_OP, '');
    // A permission request has different fields from a tool's input, but a model could add them to
    // the input.
    const request = kind !== 'other' && (input.filePath ?? input.path) === undefined ? input : {};
    // In a request about a patch, `filepath` is a list of names.
    const paths = request.files ? locations.map(({ path }) => path) : report.paths;
    const outside = request.parentDir ? asText(request.filepath) : undefined;
    const searchesHere = kind === 'search' && asText(input.pattern) && !paths;
    return {
      kind,
      command,
      ...(kind === 'execute' && command && { title: command, input: { ...input, command } }),
      // A request about another directory has only the file's name, and must not replace the tool's
      // input.
      ...(outside && { input: undefined }),
      paths: searchesHere ? ['.'] : outside ? [outside] : paths,
      mcp: known || KINDS.has(name) ? undefined : mcpToolsNamed(name, kind, servers),
      exitCode: typeof exit === 'number' ? exit : undefined,
    };
  },
  decodeForm: (_, params) => parseQuestions(asRecord(asRecord(params)._meta).questions),
  translate({ params }) {
    const update = asRecord(asRecord(params).update);
    const { todos } = asRecord(asRecord(update.rawOutput).metadata);
    if (update.status !== 'completed' || !Array.isArray(todos)) return undefined;
    const entries = todos.filter((todo) => asRecord(todo).status !== 'cancelled');
    return [update, { sessionUpdate: 'plan', entries }];
  },
  // The plugin already reports the tokens.
  readUsage: () => undefined,
  // OpenCode offers each approved edit to the client, and then applies it itself.
  optionalRequests: /^fs\/write_text_file$/,
  autoApprovedReadTools: ['read'],
  reportsRunningBeforeApproval: true,
  endsTurnOnDenial: true,
  // The plugin confirms each answer as soon as it arrives, however long the tool then takes.
  confirmsApproval: () => true,
};
