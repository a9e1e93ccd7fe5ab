// A session's MCP servers: which ones it has, how each is reached, and which are passed to the agent.
import type { McpServer as AcpServer } from '@agentclientprotocol/sdk';
import type { McpDefinition } from '../../config/mcp-definitions.js';
import type { Settings } from '../../config/settings.js';
import { HoldfastError, messageOf, quote } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import { taskSuffix } from '../../protocol/own-tools.js';
import { OWN_SERVER, serverId as validId, type McpServer } from '../../protocol/tooling.js';
import { findProgram } from '../../system/find-program.js';
import { entryPoint, nodePath, version } from '../../system/installation.js';
import { extensionServer, publishedServer } from '../../workspace/extensions/server-commands.js';
import type { AgentContext } from '../core/context.js';
import type { AgentState } from '../core/state.js';

export const TOOLS_SOCKET = 'tools.sock';

/** Where a sandbox sees the MCP server for Holdfast's own tools. */
const IN_SANDBOX = { script: '/run/holdfast-tools/tools.mjs', node: '/run/holdfast-tools/node' };

/** A shorter value in an operator's server definition is more likely a word than a secret, and is not redacted. */
const MIN_SECRET_LENGTH = 8;

type ServerContext = Pick<AgentContext, 'store' | 'settings' | 'toolset' | 'sandbox'>;

export interface ServerRef {
  serverId: string;
  /** The pin of the extension that provides the server. */
  pinKey?: string;
}

export function checkKey({ serverId, pinKey = '' }: ServerRef): string {
  return `${pinKey} ${serverId}`;
}

/** The servers that the operator has defined, which any session can add. */
export function offeredServers({
  mcpServers = {},
}: Settings): Result<'agent.catalog'>['mcpServers'] {
  return Object.entries(mcpServers).flatMap(([serverId, { description }]) =>
    validId.safeParse(serverId).success ? { serverId, description } : [],
  );
}

/** The extensions that a process starting now should get. */
export function pinsForLaunch({ extensions: { value, context } }: AgentState): string[] {
  return value === 'starting' ? context.requested : context.current;
}

/** The added servers, followed by those that the given extensions provide. */
export function serversIn(
  { toolset }: Pick<AgentContext, 'toolset'>,
  { added, disabled }: AgentState['mcp'],
  pinKeys: string[],
): (ServerRef & { enabled: boolean })[] {
  const fromExtensions = pinKeys.flatMap((pinKey) =>
    Object.keys(toolset.pinned(pinKey).manifest.mcpServers).map((serverId) => ({
      serverId,
      pinKey,
    })),
  );
  return [...added.map((serverId) => ({ serverId })), ...fromExtensions].map((server) => ({
    ...server,
    enabled: !disabled.includes(server.serverId),
  }));
}

/** Resolves a server against the current settings. Throws if it can't be used. */
export function endpointOf(
  { settings, toolset, store }: ServerContext,
  { serverId, pinKey }: ServerRef,
): McpDefinition {
  const pinned = pinKey ? toolset.pinned(pinKey) : undefined;
  const entry = pinned?.manifest.mcpServers[serverId];
  const definition =
    pinned && entry
      ? extensionServer(settings, pinned, entry, {
          values: pinned.values,
          path: toolset.visiblePackagePath(pinned),
        })
      : publishedServer(settings, serverId);
  if ('url' in definition) {
    if (store.state.offer?.httpServers !== false) return definition;
    throw new HoldfastError(
      'unsupported',
      'This agent does not support MCP servers that have a url.',
    );
  }
  // Use the supervisor's PATH, so that a caller can't change which program a server id runs.
  const command = definition.command.includes('/')
    ? definition.command
    : findProgram(definition.command, process.env.PATH);
  if (command) return { ...definition, command };
  throw new HoldfastError(
    'not_found',
    `The server's program ${quote(definition.command)} is not on the supervisor's PATH.`,
  );
}

export function listServers(agent: ServerContext): McpServer[] {
  const { state, journal, finished } = agent.store;
  // A stale process's errors may not apply to the process that replaces it.
  const launchErrors = new Map(Object.entries((!state.stale && state.process?.serverErrors) || {}));
  const ownError = launchErrors.get(OWN_SERVER);
  const own: McpServer[] = ownError
    ? [{ serverId: OWN_SERVER, enabled: true, status: 'failed', error: ownError, tools: [] }]
    : [];
  const others = serversIn(agent, state.mcp, state.extensions.context.current).map(
    (server): McpServer => {
      const { serverId, pinKey, enabled } = server;
      const check = journal.table('servers').get(checkKey(server));
      const { tools = [], checkedAt } = check ?? {};
      let error = check?.error ?? launchErrors.get(serverId);
      let description: string | undefined;
      try {
        if (!finished) ({ description } = endpointOf(agent, server));
      } catch (thrown) {
        if (enabled) error = messageOf(thrown);
      }
      if (finished && enabled && !checkedAt)
        error = 'The session closed before the server was checked.';
      const status = !enabled
        ? 'disabled'
        : error
          ? 'failed'
          : checkedAt
            ? 'connected'
            : 'connecting';
      const extensionId = pinKey && agent.toolset.pinned(pinKey).extensionId;
      return {
        serverId,
        description,
        extensionId,
        enabled,
        status,
        error,
        tools: error ? [] : tools,
        checkedAt,
      };
    },
  );
  return [...others, ...own];
}

/** Replaces the MCP servers' secrets in text that a server may have printed. */
export function redacted(agent: ServerContext, text: string): string {
  const {
    store: { state },
    toolset,
  } = agent;
  const { current, requested } = state.extensions.context;
  const extensionSecrets = [...current, ...requested].flatMap((key) => {
    const { manifest, values } = toolset.pinned(key);
    return Object.entries(values).flatMap(
      ([name, value]) => (manifest.settings[name]?.secret && value) || [],
    );
  });
  const operatorSecrets = Object.values(agent.settings.mcpServers ?? {})
    .flatMap((each) => Object.values('url' in each ? each.headers : each.env))
    .flatMap((value) => [value, ...value.split(' ')])
    .filter(({ length }) => length >= MIN_SECRET_LENGTH);
  return [...extensionSecrets, ...operatorSecrets].reduce(
    (rest, secret) => rest.replaceAll(secret, '[secret]'),
    text,
  );
}

export function hasOwnTools({ settings }: Pick<AgentContext, 'settings'>): boolean {
  return settings['limits.tasks'] > 0;
}

/** The files that a sandbox needs to run the own-tools server, as inside path to outside path. */
export function ownToolsFiles({ sandbox }: Pick<AgentContext, 'sandbox'>): Record<string, string> {
  const node = sandbox?.view.exists(nodePath()) ? {} : { [IN_SANDBOX.node]: nodePath() };
  return { [IN_SANDBOX.script]: entryPoint('agent-tools'), ...node };
}

/** The MCP server for Holdfast's own tools, which the agent starts. */
function ownServer(agent: ServerContext): AcpServer {
  const { sandbox, toolset } = agent;
  const { description, owner, id } = agent.store;
  const script = sandbox ? IN_SANDBOX.script : entryPoint('agent-tools');
  const command = sandbox && IN_SANDBOX.node in ownToolsFiles(agent) ? IN_SANDBOX.node : nodePath();
  const socket = `${toolset.visibleDirectory}/${TOOLS_SOCKET}`;
  return {
    name: OWN_SERVER,
    command,
    args: [script, socket, description.cwd, owner, taskSuffix(id), version()],
    env: [],
  };
}

/** Leaves out servers that have not passed their check, since they could delay the agent's start. */
export function serversForLaunch(agent: ServerContext): AcpServer[] {
  const { state, journal } = agent.store;
  const pairs = (map: Record<string, string>): { name: string; value: string }[] =>
    Object.entries(map).map(([name, value]) => ({ name, value }));
  const checked = serversIn(agent, state.mcp, pinsForLaunch(state)).flatMap(
    (server): AcpServer | [] => {
      const { checkedAt, error } = journal.table('servers').get(checkKey(server)) ?? {};
      if (!server.enabled || !checkedAt || error) return [];
      try {
        const [name, endpoint] = [server.serverId, endpointOf(agent, server)];
        return 'url' in endpoint
          ? { type: 'http', name, url: endpoint.url, headers: pairs(endpoint.headers) }
          : { name, command: endpoint.command, args: endpoint.args, env: pairs(endpoint.env) };
      } catch {
        // The server is left out, and `agent.mcp` reports the error.
        return [];
      }
    },
  );
  return hasOwnTools(agent) ? [ownServer(agent), ...checked] : checked;
}
