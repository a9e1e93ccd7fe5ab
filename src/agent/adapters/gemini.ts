// The adapter for Gemini CLI.
import type { McpServer } from '@agentclientprotocol/sdk';
import { HoldfastError } from '../../protocol/errors.js';
import type { Adapter, AgentLaunch, Notification, LaunchContext } from './adapter.js';
import { checkArgs } from './gemini/args.js';
import { mayDeny } from './gemini/denies.js';
import { checkHooks } from './gemini/hooks.js';
import { policiesFor, toolsNamed } from './gemini/policy.js';
import { effectiveSettings, type GeminiSettings } from './gemini/settings.js';
import { normalizeTool } from './gemini/tools.js';

const TRUST_FILE = 'trusted-folders.json';

function whyServerExcluded({ name }: McpServer, settings: GeminiSettings): string | undefined {
  const { restriction, allowedServers, excludedServers } = settings;
  if (restriction) return restriction;
  if (excludedServers.includes(name)) return "Gemini CLI's setting mcp.excluded lists this server.";
  return allowedServers.length > 0 && !allowedServers.includes(name)
    ? "Gemini CLI's setting mcp.allowed does not list this server."
    : undefined;
}

/** Gemini expands variables in the values of a server's environment and headers. */
function escapeDollars(server: McpServer): McpServer {
  const escaped = <Pair extends { value: string }>(pairs: Pair[]): Pair[] =>
    pairs.map((pair) => ({ ...pair, value: pair.value.replaceAll('$', '\\$') }));
  if ('env' in server) return { ...server, env: escaped(server.env) };
  return 'headers' in server ? { ...server, headers: escaped(server.headers) } : server;
}

function launch(context: LaunchContext): AgentLaunch {
  const { directory, cwd, env, servers } = context;
  checkArgs(context.args);
  const settings = effectiveSettings(context);
  checkHooks(context, settings);
  const { files, paths } = policiesFor(context, settings);
  const errors = servers.map(
    (server) => [server.name, whyServerExcluded(server, settings)] as const,
  );
  const serverErrors = Object.fromEntries(
    errors.flatMap(([name, error]) => (error ? [[name, error]] : [])),
  );
  const usesKey = !settings.hasLogin && env.GEMINI_API_KEY && !env.GOOGLE_GEMINI_BASE_URL;
  return {
    // Gemini reports the exit code of a command that printed output only in debug mode.
    args: ['--debug', ...paths.map((path) => `--policy=${path}`)],
    files: { ...files, [TRUST_FILE]: JSON.stringify({ [cwd]: 'TRUST_FOLDER' }) },
    env: {
      // Unlike Gemini's trust variable, this file does not affect a nested Gemini in another
      // directory.
      GEMINI_CLI_TRUSTED_FOLDERS_PATH: `${directory}/${TRUST_FILE}`,
      ...(settings.restriction && { GEMINI_RESTRICTED_MODE: 'true' }),
      // Gemini resumes no session until a login is selected, and `authenticate` would write to the
      // user's settings.
      ...(usesKey && { GEMINI_CLI_AUTH_OVERRIDE: 'gemini-api-key' }),
      // Gemini's launcher otherwise loads the whole program only to restart it with a larger heap.
      GEMINI_CLI_NO_RELAUNCH: '1',
      // Nobody can type into a command under ACP, and on a terminal its output would be wrapped.
      GEMINI_PTY_INFO: 'child_process',
      // Gemini refuses to start with these set. The caller has them if it runs in another Gemini's
      // shell.
      ...(env.GEMINI_CLI_IN_SHELL && { GEMINI_CLI_IN_SHELL: '' }),
      ...(env.GEMINI_CLI_NESTED_SESSION && { GEMINI_CLI_NESTED_SESSION: '' }),
    },
    servers: servers.filter(({ name }) => !Object.hasOwn(serverErrors, name)).map(escapeDollars),
    serverErrors,
  };
}

function mayBeDenied(context: LaunchContext, command: string | undefined): boolean {
  try {
    return command === undefined || mayDeny(context, effectiveSettings(context), command);
  } catch (error) {
    // A file that has become unreadable since launch may have held a deny rule.
    if (error instanceof HoldfastError) return true;
    throw error;
  }
}

function translate({ params }: Notification): object[] | undefined {
  const { update } = Object(params);
  const text: unknown = update?.content?.text;
  if (typeof text !== 'string') return undefined;
  if (update.sessionUpdate === 'agent_message_chunk') {
    const [, currentModeId] = /^\[MODE_UPDATE\] (default|autoEdit|yolo|plan)$/.exec(text) ?? [];
    return currentModeId ? [{ sessionUpdate: 'current_mode_update', currentModeId }] : undefined;
  }
  if (update.sessionUpdate !== 'agent_thought_chunk') return undefined;
  if (update._meta?.retry || /^\[Retry \d+\/\d+\] /.test(text))
    return [
      { sessionUpdate: 'notice', severity: 'warning', title: text.replace(/^_\[|\]_$/g, '') },
    ];
  // Each thought arrives whole, under a heading that may be empty.
  const thought = `${text.replace(/^\*{4}\n/, '')}\n\n`;
  return [{ ...update, content: { type: 'text', text: thought } }];
}

export const gemini: Adapter = {
  title: 'Gemini CLI',
  args: ['--acp'],
  install: 'npm install --global @google/gemini-cli',
  loginHint: 'run "gemini", or set GEMINI_API_KEY',
  agentNamePattern: /^gemini-cli$/,
  launch,
  launchRequirements: toolsNamed,
  whyUnenforceable(rule) {
    const name = rule.kind === 'tool' ? rule.name.toLowerCase() : '';
    if (name === 'activate_skill') return 'it never asks before it loads a built-in skill.';
    return /^mcp_[^_]/.test(name) ? "name an MCP server's tool as mcp__server__tool." : undefined;
  },
  projectSettings: ['.gemini', '.agents/skills'],
  modes: { asking: { mode: 'default' }, plan: { mode: 'plan' } },
  acceptsImages: true,
  acceptsSkills: false,
  // These commands install or enable code for all later sessions, or write to the repository
  // without asking.
  blockedCommands: [
    ...['extensions', 'init', 'restore'],
    ...['enable', 'disable', 'install', 'link', 'uninstall', 'update'].map(
      (verb) => `extensions ${verb}`,
    ),
  ],
  autoApprovedReadTools: ['read_file'],
  normalizeTool,
  // A command that needs more than Gemini's own sandbox allows is marked only by its lack of an
  // `always` option.
  interpretRequest: ({ options }, { kind, command }, _input, context) => ({
    forPerson:
      kind === 'execute' &&
      (options.every((each) => each.kind !== 'allow_always') || mayBeDenied(context(), command)),
  }),
  translate,
};
