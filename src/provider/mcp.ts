// The provider's `mcp` and `mcpManagement` members, for a session's MCP servers.
import type { Params, Result } from '../protocol/methods.js';
import type { Operation } from '../protocol/session.js';
import type { McpServer } from '../protocol/tooling.js';
import { Notifier } from '../system/timers.js';
import type { ProviderCalls, CommandOptions, RequestOptions } from './calls.js';
import { providerError } from './errors.js';
import { operationAs, type ProviderOperation, type Query } from './operations.js';
import { UNREPORTED } from './unreported.js';

/** The front end does not poll a change, so `submit` waits up to ten seconds for it to finish. */
const POLL_MS = 200;
const POLLS = 50;

const ACTIONS = ['add', 'remove', 'enable', 'disable', 'restart', 'reload', 'edit'] as const;

/** The operator's server definitions have no versions, and are not shown to clients. */
const UNVERSIONED = { serverRevision: UNREPORTED, definitionDigest: UNREPORTED };

/** An empty schema would suggest a tool with no parameters. */
const NO_SCHEMA = { $comment: "Holdfast does not report this tool's parameters." };

interface Change {
  /** `reload` and `edit` restart the server with the operator's current definition. */
  action: (typeof ACTIONS)[number];
  serverId: string;
}

type McpOperation = ProviderOperation<'manage_mcp'> &
  Change & {
    revision: number;
    state: 'pending' | 'settled' | 'failed';
    error?: { code: string };
  };

type AvailableServer = Result<'agent.mcp'>['availableServers'][number];

interface Servers {
  sessionId: string;
  revision: number;
  supported: boolean;
  servers: (McpServer & typeof UNVERSIONED & { state: 'enabled' | 'disabled' })[];
  availableServers: (AvailableServer & typeof UNVERSIONED & { transport: typeof UNREPORTED })[];
  /** Set only by `submit` and `operation`. */
  operation?: McpOperation;
}

type Discovery = 'complete' | 'failed' | 'stale';

type CatalogEntry = Omit<McpServer, 'tools'> & {
  server_id: string;
  server_revision: typeof UNREPORTED;
  catalog_revision: number | null;
  tools: (McpServer['tools'][number] & { input_schema: typeof NO_SCHEMA })[];
  resources: never[];
  prompts: never[];
  discovery: Record<'tools' | 'resources' | 'prompts', Discovery>;
};

export interface McpMembers {
  readonly mcp: {
    list(
      id: string,
      options: RequestOptions,
    ): Promise<{ object: 'agent.mcp_catalog'; session_id: string; servers: CatalogEntry[] }>;
  };
  readonly mcpManagement: {
    query(id: string, options: RequestOptions): Promise<Servers>;
    submit(
      id: string,
      change: Change & Pick<Params<'agent.manageMcp'>, 'expectedRevision'>,
      options: CommandOptions,
    ): Promise<Servers>;
    operation: Query<Servers>;
  };
}

function catalogEntry(server: McpServer): CatalogEntry {
  const { serverId, status } = server;
  const tools = status === 'connected' ? 'complete' : status === 'failed' ? 'failed' : 'stale';
  // Holdfast asks a server only for its tools.
  const discovery = { tools, resources: 'stale', prompts: 'stale' } as const;
  return {
    ...server,
    server_id: serverId,
    server_revision: UNVERSIONED.serverRevision,
    catalog_revision: server.checkedAt ?? null,
    tools: server.tools.map((tool) => ({ ...tool, input_schema: NO_SCHEMA })),
    resources: [],
    prompts: [],
    discovery,
  };
}

function isPending({ status }: Operation): boolean {
  return status === 'pending' || status === 'running';
}

export function mcpMembers({ call, query }: ProviderCalls): McpMembers {
  async function servers(sessionId: string, options: RequestOptions): Promise<Servers> {
    const { revision, supported, ...found } = await call('agent.mcp', { sessionId }, options);
    return {
      ...{ sessionId, revision, supported },
      servers: found.servers.map((server) => ({
        ...{ ...server, ...UNVERSIONED },
        state: server.enabled ? 'enabled' : 'disabled',
      })),
      availableServers: found.availableServers.map((each) => ({
        ...each,
        ...UNVERSIONED,
        transport: UNREPORTED,
      })),
    };
  }

  /**
   * The front end checks an operation's action, revision and server. Holdfast does not store those,
   * so `submit` encodes them in the operation id.
   */
  async function withOperation(
    [sessionId, operationId, options]: Parameters<Query>,
    replayed?: boolean,
  ): Promise<Servers> {
    const [holdfastId = '', actionName, revision, serverId = ''] = operationId.split('/');
    const action = ACTIONS.find((each) => each === actionName);
    if (!action)
      throw providerError('not_found', 'That operationId did not come from mcpManagement.submit.');
    // The operation is read first, so that the rest of the result is at least as new.
    const found = await query(sessionId, holdfastId, options);
    const failure = found.message ?? found.failureCode;
    const operation: McpOperation = {
      ...operationAs('manage_mcp', found, sessionId, replayed),
      ...{ operationId, action, serverId, revision: Number(revision) },
      state: isPending(found) ? 'pending' : found.status === 'completed' ? 'settled' : 'failed',
      error: failure ? { code: failure } : undefined,
    };
    return { ...(await servers(sessionId, options)), operation };
  }

  return {
    mcp: {
      list: async (sessionId, options) => ({
        object: 'agent.mcp_catalog',
        session_id: sessionId,
        servers: (await call('agent.mcp', { sessionId }, options)).servers.map(catalogEntry),
      }),
    },
    mcpManagement: {
      query: servers,
      async submit(sessionId, { action, serverId, expectedRevision }, options) {
        const holdfastAction = action === 'reload' || action === 'edit' ? 'restart' : action;
        const { operationId, replayed } = await call(
          'agent.manageMcp',
          { sessionId, action: holdfastAction, serverId, expectedRevision },
          options,
        );
        for (let polls = 0; polls < POLLS; polls++) {
          if (!isPending(await query(sessionId, operationId, options))) break;
          await new Notifier().wait(POLL_MS, options.signal);
        }
        const id = [operationId, action, expectedRevision + 1, serverId].join('/');
        return withOperation([sessionId, id, options], replayed);
      },
      operation: (...args) => withOperation(args),
    },
  };
}
