// `/mcp`: MCP over streamable HTTP. An MCP session id only identifies the client and has no state
// behind it, so any gateway can serve any request.
import { isAbsolute } from 'node:path';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { httpIdentity, mayHaveShell } from '../../mcp/project/client-identity.js';
import { ClientMemory } from '../../mcp/project/client-memory.js';
import { respondedId, cancelledId, requestedId } from '../../mcp/transport/json-rpc.js';
import { Project } from '../../mcp/project/project.js';
import { decodeParams } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import { checkPlainMsgpack, pack } from '../../protocol/msgpack.js';
import { toName } from '../../protocol/names.js';
import { chooseTools } from '../../protocol/own-tools.js';
import { hashOf } from '../../system/hash.js';
import type { Logger } from '../../system/logger.js';
import { newId } from '../../system/new-id.js';
import { waitAtMost } from '../../system/timers.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';
import { waitForPendingDisconnect } from './client-disconnect.js';
import type { McpCancellations } from './mcp-cancellations.js';
import { holdPresenceStream } from './mcp-presence.js';
import { bodyOf } from './messages.js';
import { authOf } from './request-hooks.js';

const MAX_CACHED_CLIENTS = 256;
const RELEASE_MS = 2000;
const SESSION_HEADER = 'mcp-session-id';

interface Dependencies {
  cancellations: Pick<McpCancellations, 'watch' | 'cancel'>;
  log: Logger;
  /** Aborted when the gateway begins to stop. */
  stopping: AbortSignal;
}

/** The MCP client that sent a request. */
interface Peer {
  key: string;
  project: Project;
  /** The client sent an MCP session id, and its token may start a shell. */
  hasSession: boolean;
}

function notJson(): HoldfastError {
  return new HoldfastError(
    'invalid_request',
    'The body must be a JSON-RPC message, or an array of messages.',
  );
}

function parseBatch(text: string): unknown[] {
  try {
    const batch: unknown[] = JSON.parse(text);
    if (batch.length > 0) return batch;
  } catch {
    // The parser's message is dropped because it may quote the body, which may hold typed input.
  }
  throw notJson();
}

/** Parses one JSON-RPC message or a batch. */
function parseBody(body: Uint8Array): object {
  const text = new TextDecoder().decode(body);
  const parsed = /^\s*\[/.test(text) ? parseBatch(text) : decodeParams(body);
  try {
    // The MCP SDK walks messages recursively, so deep nesting would overflow its stack.
    checkPlainMsgpack(pack(parsed));
    return parsed;
  } catch {
    throw new HoldfastError('invalid_request', 'The message is nested too deeply.');
  }
}

class McpEndpoint {
  /**
   * An LRU cache of what each client has been shown. Without an entry, as on another gateway,
   * output continues from the session's furthest read.
   */
  readonly #memories = new Map<string, ClientMemory>();
  /** Shell releases in progress, by owner. A client that restarts at once waits for these. */
  readonly #releases = new Map<string, Promise<unknown>>();

  constructor(private readonly deps: Dependencies) {}

  async serve(
    auth: AuthenticatedRequest,
    request: FastifyRequest,
    reply: FastifyReply,
    body: Uint8Array,
  ): Promise<void> {
    const peer = this.#peerOf(auth, request);
    if (request.method === 'POST') return this.#post(auth, peer, request, reply, parseBody(body));
    if (!peer.hasSession) return reply.code(405).header('allow', 'POST').send();
    if (request.method === 'DELETE') {
      await this.#release(auth, peer);
      return reply.code(204).send();
    }
    // The shell is not released when the gateway stops, because the client will move to another.
    void holdPresenceStream(auth, reply, peer.project.ownShell).then(() =>
      this.deps.stopping.aborted ? undefined : this.#release(auth, peer),
    );
  }

  /**
   * An MCP session id starts with the client's name. Without an id, the token identifies the
   * client.
   */
  #peerOf({ client, token }: AuthenticatedRequest, request: FastifyRequest): Peer {
    const directory = String(Object(request.query).project ?? '');
    const id = String(request.headers[SESSION_HEADER] ?? '');
    const key = hashOf(JSON.stringify([token.tokenId, id, directory]));
    const identity = httpIdentity(id.split('.')[0] ?? '', id || token.tokenId);
    const project = new Project(client, {
      directory,
      startParams: (cwd) => (isAbsolute(directory) ? { cwd } : {}),
      identity: mayHaveShell(token) ? identity : undefined,
      memory: this.#memoryOf(key),
    });
    return { key, project, hasSession: id !== '' && mayHaveShell(token) };
  }

  async #post(
    auth: AuthenticatedRequest,
    peer: Peer,
    request: FastifyRequest,
    reply: FastifyReply,
    body: object,
  ): Promise<void> {
    const { cancellations, log } = this.deps;
    const { tools } = Object(request.query);
    // Loaded on first use, since most gateways never serve MCP.
    const [{ createMcpServer }, { StreamableHTTPServerTransport }] = await Promise.all([
      import('../../mcp/server.js'),
      import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
    ]);
    const server = createMcpServer({
      tools: tools === undefined ? undefined : chooseTools(String(tools)),
      project: async () => {
        await this.#releases.get(auth.token.owner);
        return peer.project;
      },
    });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    const close = (): void =>
      void server
        .close()
        .catch((error: unknown) => log.warn({ err: error }, 'closing an MCP request failed'));
    if (auth.signal.aborted) return close();

    const messages: unknown[] = [body].flat();
    const keyOf = (id: unknown): string => hashOf(JSON.stringify([peer.key, id]));
    // The MCP SDK ends a response once all its requests have replies. A cancelled request never
    // gets one, so the response is closed here.
    const open = new Set(messages.flatMap((each) => requestedId(each) ?? []));
    let anyCancelled = false;
    const send = transport.send.bind(transport);
    transport.send = async (message, options) => {
      await send(message, options);
      if (open.delete(respondedId(message) ?? NaN) && open.size === 0 && anyCancelled) close();
    };
    const unwatches = [...open].map((requestId) =>
      cancellations.watch(keyOf(requestId), () => {
        if (!open.delete(requestId)) return;
        anyCancelled = true;
        transport.onmessage?.({
          jsonrpc: '2.0',
          method: 'notifications/cancelled',
          params: { requestId },
        });
        if (open.size === 0) close();
      }),
    );
    auth.signal.addEventListener('abort', () => {
      for (const unwatch of unwatches) unwatch();
      close();
    });
    for (const message of messages) {
      const { method, params } = Object(message);
      const cancelled = cancelledId(message);
      if (cancelled !== undefined) cancellations.cancel(keyOf(cancelled));
      if (method !== 'initialize') continue;
      const { name } = Object(Object(params).clientInfo);
      reply.raw.setHeader(
        SESSION_HEADER,
        `${toName(typeof name === 'string' ? name : '')}.${newId('mcp')}`,
      );
    }
    await transport.handleRequest(request.raw, reply.hijack().raw, body);
  }

  async #release({ token: { owner } }: AuthenticatedRequest, { project }: Peer): Promise<void> {
    // If the release fails, the shell becomes free when its assignment expires.
    const release = project.ownShell.release(AbortSignal.timeout(RELEASE_MS)).catch(() => {});
    const allReleases = Promise.all([this.#releases.get(owner), waitAtMost(RELEASE_MS, release)]);
    this.#releases.set(owner, allReleases);
    await allReleases;
    if (this.#releases.get(owner) === allReleases) this.#releases.delete(owner);
  }

  #memoryOf(key: string): ClientMemory {
    const memory = this.#memories.get(key) ?? new ClientMemory();
    const [oldest = ''] = this.#memories.keys();
    const hasRoom = this.#memories.size < MAX_CACHED_CLIENTS || this.#memories.has(key);
    this.#memories.delete(hasRoom ? key : oldest);
    this.#memories.set(key, memory);
    return memory;
  }
}

export function addMcpRoute(app: FastifyInstance, dependencies: Dependencies): void {
  const endpoint = new McpEndpoint(dependencies);
  app.route({
    method: ['POST', 'GET', 'DELETE'],
    url: '/mcp',
    handler: (request, reply) => {
      const auth = authOf(request);
      return auth.measure('http', 'mcp', async () => {
        await waitForPendingDisconnect();
        return endpoint.serve(auth, request, reply, bodyOf(request));
      });
    },
  });
}
