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
  if (excludedServers.includes(name)) return "Gemini CLI's setting mcp.excluded names it.";
  return allowedServers.length > 0 && !allowedServers.includes(name)
    ? "Gemini CLI's setting mcp.allowed does not name it."
    : undefined;
}

/** It expands variables in the values of a server's environment and headers. */
function escapeDollars(server: McpServer): McpServer {
  const escaped = <Pair extends { value: string }>(pairs: Pair[]): Pair[] =>
    pairs.map((pair) => ({ ...pair, value: pair.value.replaceAll('$', '\\$') }));
  if ('env' in server) return { ...server, env: escaped(server.env) };
  return 'headers' in server ? { ...server, headers: escaped(server.headers) } : server;
}

function launch(start: LaunchContext): AgentLaunch {
  const { directory, cwd, env, servers } = start;
  checkArgs(start.args);
  const settings = effectiveSettings(start);
  checkHooks(start, settings);
  const { files, paths } = policiesFor(start, settings);
  const errors = servers.map(
    (server) => [server.name, whyServerExcluded(server, settings)] as const,
  );
  const serverErrors = Object.fromEntries(
    errors.flatMap(([name, error]) => (error ? [[name, error]] : [])),
  );
  const usesKey = !settings.hasLogin && env.GEMINI_API_KEY && !env.GOOGLE_GEMINI_BASE_URL;
  return {
    // Only in its debug mode does it report the exit code of a command that has printed something.
    args: ['--debug', ...paths.map((path) => `--policy=${path}`)],
    files: { ...files, [TRUST_FILE]: JSON.stringify({ [cwd]: 'TRUST_FOLDER' }) },
    env: {
      // Unlike its variable for trust, this does not reach a Gemini that a command starts elsewhere.
      GEMINI_CLI_TRUSTED_FOLDERS_PATH: `${directory}/${TRUST_FILE}`,
      ...(settings.restriction && { GEMINI_RESTRICTED_MODE: 'true' }),
      // It resumes no session unless a login is chosen, and `authenticate` would write to the user's settings.
      ...(usesKey && { GEMINI_CLI_AUTH_OVERRIDE: 'gemini-api-key' }),
      // Its launcher otherwise loads the whole program, only to start it again with a larger heap.
      GEMINI_CLI_NO_RELAUNCH: '1',
      // Nobody can type into a command under ACP, and on a terminal its output would be wrapped.
      GEMINI_PTY_INFO: 'child_process',
      // It refuses to start with these, which a caller has if it runs in another Gemini's shell.
      ...(env.GEMINI_CLI_IN_SHELL && { GEMINI_CLI_IN_SHELL: '' }),
      ...(env.GEMINI_CLI_NESTED_SESSION && { GEMINI_CLI_NESTED_SESSION: '' }),
    },
    servers: servers.filter(({ name }) => !Object.hasOwn(serverErrors, name)).map(escapeDollars),
    serverErrors,
  };
}

function mayBeDenied(start: LaunchContext, command: string | undefined): boolean {
  try {
    return command === undefined || mayDeny(start, effectiveSettings(start), command);
  } catch (error) {
    // A file that has become unreadable since the start may have held a deny.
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
  // Each thought comes whole, under a heading that may be empty.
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
  // These install or enable code for every later session, or write to the repository unasked.
  blockedCommands: [
    ...['extensions', 'init', 'restore'],
    ...['enable', 'disable', 'install', 'link', 'uninstall', 'update'].map(
      (verb) => `extensions ${verb}`,
    ),
  ],
  autoApprovedReadTools: ['read_file'],
  normalizeTool,
  // A command that wants more than Gemini's own sandbox gives is marked only by having no `always` option.
  interpretRequest: ({ options }, { kind, command }, _input, start) => ({
    forPerson:
      kind === 'execute' &&
      (options.every((each) => each.kind !== 'allow_always') || mayBeDenied(start(), command)),
  }),
  translate,
};
