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
import type { AgentSession } from '../agent-session.js';
import type { AgentState } from '../core/state.js';

export const TOOLS_SOCKET = 'tools.sock';

/** Where a sandbox sees the MCP server for Holdfast's own tools. */
const IN_SANDBOX = { script: '/run/holdfast-tools/tools.mjs', node: '/run/holdfast-tools/node' };

/** Shorter values are not redacted, since they are more likely ordinary words than secrets. */
const SHORTEST_KEY = 8;

export interface ServerRef {
  serverId: string;
  /** The pin of the extension that provides the server. */
  pinKey?: string;
}

export function checkKey({ serverId, pinKey = '' }: ServerRef): string {
  return `${pinKey} ${serverId}`;
}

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

export function serversIn(
  { toolset }: AgentSession,
  { added, disabled }: AgentState['mcp'],
  pinKeys: string[],
): (ServerRef & { enabled: boolean })[] {
  const brought = pinKeys.flatMap((pinKey) =>
    Object.keys(toolset.pinned(pinKey).manifest.mcpServers).map((serverId) => ({
      serverId,
      pinKey,
    })),
  );
  return [...added.map((serverId) => ({ serverId })), ...brought].map((slot) => ({
    ...slot,
    enabled: !disabled.includes(slot.serverId),
  }));
}

/** Resolves a server against the current settings. Throws if it can't be used. */
export function endpointOf(
  { host, toolset, stored }: AgentSession,
  { serverId, pinKey }: ServerRef,
): McpDefinition {
  const pinned = pinKey ? toolset.pinned(pinKey) : undefined;
  const entry = pinned?.manifest.mcpServers[serverId];
  const definition =
    pinned && entry
      ? extensionServer(host.settings, pinned, entry, {
          values: pinned.values,
          path: toolset.seenPackage(pinned),
        })
      : publishedServer(host.settings, serverId);
  if ('url' in definition) {
    if (stored.offer?.httpServers !== false) return definition;
    throw new HoldfastError('unsupported', 'This agent takes no MCP server that has a url.');
  }
  // Use the supervisor's PATH, so that a caller can't change which program a server id runs.
  const command = definition.command.includes('/')
    ? definition.command
    : findProgram(definition.command, process.env.PATH);
  if (command) return { ...definition, command };
  throw new HoldfastError(
    'not_found',
    `Its program ${quote(definition.command)} is not on the supervisor's PATH.`,
  );
}

export function listServers(session: AgentSession): McpServer[] {
  const { stored, journal, toolset, finished } = session;
  // A stale process's errors may not apply to the process that replaces it.
  const unreached = new Map(Object.entries((!stored.stale && stored.process?.serverErrors) || {}));
  const ownError = unreached.get(OWN_SERVER);
  const own: McpServer[] = ownError
    ? [{ serverId: OWN_SERVER, enabled: true, status: 'failed', error: ownError, tools: [] }]
    : [];
  const others = serversIn(session, stored.mcp, stored.extensions.context.current).map(
    (slot): McpServer => {
      const { serverId, pinKey, enabled } = slot;
      const {
        tools = [],
        checkedAt,
        ...check
      } = journal.table('servers').get(checkKey(slot)) ?? {};
      let { error }: { error?: string } = check;
      error ??= unreached.get(serverId);
      let description: string | undefined;
      try {
        if (!finished) ({ description } = endpointOf(session, slot));
      } catch (thrown) {
        if (enabled) error = messageOf(thrown);
      }
      if (finished && enabled && !checkedAt) error = 'The session was closed first.';
      const status = !enabled
        ? 'disabled'
        : error
          ? 'failed'
          : checkedAt
            ? 'connected'
            : 'connecting';
      const extensionId = pinKey && toolset.pinned(pinKey).extensionId;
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
export function redacted(session: AgentSession, text: string): string {
  const { stored, toolset } = session;
  const { current, requested } = stored.extensions.context;
  const settings = [...current, ...requested].flatMap((key) => {
    const { manifest, values } = toolset.pinned(key);
    return Object.entries(values).flatMap(
      ([name, value]) => (manifest.settings[name]?.secret && value) || [],
    );
  });
  const operators = Object.values(session.host.settings.mcpServers ?? {})
    .flatMap((each) => Object.values('url' in each ? each.headers : each.env))
    .flatMap((value) => [value, ...value.split(' ')])
    .filter(({ length }) => length >= SHORTEST_KEY);
  return [...settings, ...operators].reduce(
    (rest, secret) => rest.replaceAll(secret, '[secret]'),
    text,
  );
}

export function hasOwnTools({ host }: AgentSession): boolean {
  return host.settings['limits.tasks'] > 0;
}

/** The files that a sandbox needs to run the own-tools server, as inside path to outside path. */
export function ownToolsFiles({ sandbox }: AgentSession): Record<string, string> {
  const node = sandbox?.view.exists(nodePath()) ? {} : { [IN_SANDBOX.node]: nodePath() };
  return { [IN_SANDBOX.script]: entryPoint('agent-tools'), ...node };
}

function ownServer(session: AgentSession): AcpServer {
  const { sandbox, toolset, description, owner, id } = session;
  const script = sandbox ? IN_SANDBOX.script : entryPoint('agent-tools');
  const command =
    sandbox && IN_SANDBOX.node in ownToolsFiles(session) ? IN_SANDBOX.node : nodePath();
  const socket = `${toolset.seenDirectory}/${TOOLS_SOCKET}`;
  return {
    name: OWN_SERVER,
    command,
    args: [script, socket, description.cwd, owner, taskSuffix(id), version()],
    env: [],
  };
}

/** Leaves out servers that have not passed their check, since they could delay the agent's start. */
export function serversForLaunch(session: AgentSession): AcpServer[] {
  const { stored, journal } = session;
  const pairs = (map: Record<string, string>): { name: string; value: string }[] =>
    Object.entries(map).map(([name, value]) => ({ name, value }));
  const given = serversIn(session, stored.mcp, pinsForLaunch(stored)).flatMap(
    (slot): AcpServer | [] => {
      const { checkedAt, error } = journal.table('servers').get(checkKey(slot)) ?? {};
      if (!slot.enabled || !checkedAt || error) return [];
      try {
        const [name, endpoint] = [slot.serverId, endpointOf(session, slot)];
        return 'url' in endpoint
          ? { type: 'http', name, url: endpoint.url, headers: pairs(endpoint.headers) }
          : { name, command: endpoint.command, args: endpoint.args, env: pairs(endpoint.env) };
      } catch {
        // The server is left out, and `agent.mcp` reports the error.
        return [];
      }
    },
  );
  return hasOwnTools(session) ? [ownServer(session), ...given] : given;
}
