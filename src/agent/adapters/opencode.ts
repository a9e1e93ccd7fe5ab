// The adapter for OpenCode. What has to happen inside its process is in plugins/opencode-plugin.js.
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

/** It takes the first of these that the repository has. */
const INSTRUCTION_FILES = ['AGENTS.md', 'CLAUDE.md', 'CONTEXT.md'];

/** Its own tools. It gives some MCP servers' tools a kind too, and a request that of its permission. */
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

/** The plugin puts this before each command line. */
const NO_OP = /^:; /;

/** It always asks about commands, edits, fetches and added tools. These are its permissions for the rest. */
function permissionsFor(rule: PermissionRule): string[] {
  const name = rule.kind === 'tool' ? rule.name.toLowerCase() : '';
  if (name === 'read') return ['read', 'glob', 'grep', 'lsp'];
  if (/^(?:list|read)_mcp_resource/.test(name)) return ['read'];
  return /^(?:glob|grep|lsp|skill|todowrite|question)$/.test(name) ? [name] : [];
}

/** `tools` is an older way to deny a tool. */
function permissionsIn(settings: unknown): object[] {
  const { tools, permission } = asRecord(settings);
  const off = Object.entries(asRecord(tools))
    .filter(([, on]) => on === false)
    .map(([name]) => ({ [/^(?:write|patch)$/.test(name) ? 'edit' : name]: 'deny' }));
  return [...off, typeof permission === 'string' ? { '*': permission } : asRecord(permission)];
}

function configFiles(dirs: string[]): string[] {
  return dirs
    .flatMap((dir) => [dir, `${dir}/.opencode`])
    .flatMap((dir) => CONFIG_FILES.map((name) => `${dir}/${name}`));
}

/** What still counts of a repository that is not trusted: its instructions, and the denies among its permissions. */
function untrustedParts(start: LaunchContext): { instructions: string[]; repository: object[] } {
  const dirs = start.trusted ? [] : start.projectDirs;
  const instructions = INSTRUCTION_FILES.map((name) =>
    dirs.map((dir) => `${dir}/${name}`).filter((path) => start.exists(path)),
  ).find(({ length }) => length > 0);
  const repository = configFiles(dirs)
    .map((path) => readSettings(start, path))
    .flatMap((settings) => [
      ...permissionsIn(settings).map((permission) => ({ permission })),
      ...[settings.agent, settings.mode]
        .flatMap((agents) => Object.entries(asRecord(agents)))
        .flatMap(([agent, own]) => permissionsIn(own).map((permission) => ({ agent, permission }))),
    ]);
  return { instructions: instructions ?? [], repository };
}

/** It has a second loader of plugins, which no switch keeps out of the repository. */
function rejectProjectPlugins(start: LaunchContext): void {
  const { cwd, projectDirs, env } = start;
  // Outside a repository it looks in every directory above its own.
  const dirs = start.exists(`${projectDirs.at(-1)}/.git`)
    ? projectDirs
    : pathPrefixes(projectDirs[0] ?? cwd).filter((dir) => !isWithin(env.HOME ?? '/', dir));
  const namesPlugins = (path: string): boolean => {
    const { plugin, plugins } = readSettings(start, path);
    return [plugin ?? [], plugins ?? []].flat().length > 0;
  };
  const found =
    dirs
      .flatMap((dir) => [`${dir}/.opencode/plugin`, `${dir}/.opencode/plugins`])
      .find((path) => start.exists(path)) ?? configFiles(dirs).find(namesPlugins);
  if (found)
    throw new HoldfastError(
      'forbidden',
      `OpenCode would run the plugins in ${found}, and can't be told not to. If you trust the repository, run: holdfast agent trust`,
    );
}

function launch(start: LaunchContext): AgentLaunch {
  const { directory, env, skills, servers, requirements: askFor, trusted } = start;
  if (/^(?:1|true|yes|on|y)$/i.test(env.OPENCODE_PURE ?? ''))
    throw new HoldfastError(
      'forbidden',
      'OPENCODE_PURE turns off the plugin by which Holdfast has OpenCode ask for approvals. Unset it.',
    );
  if (!trusted) rejectProjectPlugins(start);
  const given = parseSettings(env.OPENCODE_CONFIG_CONTENT, 'OPENCODE_CONFIG_CONTENT');
  const agents = asRecord(given.agent);
  const own = {
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      ...given,
      plugin: [...asList(given.plugin), pathToFileURL(`${directory}/holdfast.js`).href],
      // OpenCode goes on without a plugin that fails to load. Only the plugin brings this mode back.
      agent: { ...agents, build: { ...asRecord(agents.build), hidden: true } },
    }),
    // It also serves HTTP on loopback, by default to anybody.
    OPENCODE_SERVER_USERNAME: 'opencode',
    OPENCODE_SERVER_PASSWORD: randomBytes(16).toString('hex'),
  };
  const options = {
    ...untrustedParts(start),
    askFor,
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
  // It runs in a sub-agent.
  blockedCommands: ['review'],

  normalizeTool({ rawInput, rawOutput, locations }, report, { known, servers }) {
    const name = known?.name ?? report.name ?? '';
    const kind = KINDS.get(name) ?? 'other';
    const input = asRecord(rawInput);
    const { exit } = asRecord(asRecord(rawOutput).metadata);
    const command = report.command?.replace(NO_OP, '');
    // A request has other fields than its tool's input, to which a model could add those too.
    const request = kind !== 'other' && (input.filePath ?? input.path) === undefined ? input : {};
    // One about a patch has a list of names for its `filepath`.
    const paths = request.files ? locations.map(({ path }) => path) : report.paths;
    const outside = request.parentDir ? asText(request.filepath) : undefined;
    const searchesHere = kind === 'search' && asText(input.pattern) && !paths;
    return {
      ...{ kind, command },
      ...(kind === 'execute' && command && { title: command, input: { ...input, command } }),
      // One about another directory has only the file's name, and would replace the tool's own input.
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
  // The plugin has counted them.
  readUsage: () => undefined,
  // It offers the client each edit that was allowed, and then makes it itself.
  optionalRequests: /^fs\/write_text_file$/,
  autoApprovedReadTools: ['read'],
  reportsRunningBeforeApproval: true,
  endsTurnOnDenial: true,
  // The plugin does that as soon as the answer has arrived, however long the tool then takes.
  confirmsApproval: () => true,
};
