// MCP over streamable HTTP. An MCP session's id only names its client, so any gateway can take any request.
import { isAbsolute } from 'node:path';
import type { FastifyReply, FastifyRequest } from 'fastify';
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
import { newId } from '../../system/new-id.js';
import { waitAtMost } from '../../system/timers.js';
import type { GatewayParts } from '../parts.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';
import { holdPresenceStream } from './mcp-presence.js';

const CLIENTS_REMEMBERED = 256;
const RELEASE_MS = 2000;
const SESSION_HEADER = 'mcp-session-id';

/** The client that a request is from. */
interface Peer {
  key: string;
  project: Project;
  /** It gave an MCP session's id, and its token can start a shell. */
  hasSession: boolean;
}

function notJson(): HoldfastError {
  return new HoldfastError(
    'invalid_request',
    'The body must be a JSON-RPC message, or an array of some.',
  );
}

function parseBatch(text: string): unknown[] {
  try {
    const batch: unknown[] = JSON.parse(text);
    if (batch.length > 0) return batch;
  } catch {
    // A parser's message may quote the body, which may hold typed input.
  }
  throw notJson();
}

/** One message, or a batch. */
function parseBody(body: Uint8Array): object {
  const text = new TextDecoder().decode(body);
  const parsed = /^\s*\[/.test(text) ? parseBatch(text) : decodeParams(body);
  try {
    // The library walks a message by recursion.
    checkPlainMsgpack(pack(parsed));
    return parsed;
  } catch {
    throw new HoldfastError('invalid_request', 'The message is nested too deeply.');
  }
}

export class McpEndpoint {
  /** What each client has been shown. Another gateway goes on from the furthest read instead. */
  readonly #memories = new Map<string, ClientMemory>();
  /** By owner: the shells that are being released, for which a client that has restarted at once must wait. */
  readonly #releases = new Map<string, Promise<unknown>>();

  constructor(private readonly parts: GatewayParts) {}

  async serve(
    visit: AuthenticatedRequest,
    request: FastifyRequest,
    reply: FastifyReply,
    body: Uint8Array,
  ): Promise<void> {
    const peer = this.#peerOf(visit, request);
    if (request.method === 'POST') return this.#post(visit, peer, request, reply, parseBody(body));
    if (!peer.hasSession) return reply.code(405).header('allow', 'POST').send();
    if (request.method === 'DELETE') {
      await this.#release(visit, peer);
      return reply.code(204).send();
    }
    // When a gateway stops, its clients go on to another.
    void holdPresenceStream(visit, reply, peer.project.ownShell).then(() =>
      this.parts.stopping.aborted ? undefined : this.#release(visit, peer),
    );
  }

  /** A session's id begins with its client's name. With no id, the token is the client. */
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
    visit: AuthenticatedRequest,
    peer: Peer,
    request: FastifyRequest,
    reply: FastifyReply,
    body: object,
  ): Promise<void> {
    const { mcpCancellations, log } = this.parts;
    const { tools } = Object(request.query);
    const [{ createMcpServer }, { StreamableHTTPServerTransport }] = await Promise.all([
      import('../../mcp/server.js'),
      import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
    ]);
    const server = createMcpServer({
      tools: tools === undefined ? undefined : chooseTools(String(tools)),
      project: async () => {
        await this.#releases.get(visit.token.owner);
        return peer.project;
      },
    });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    const close = (): void =>
      void server
        .close()
        .catch((error: unknown) => log.warn({ err: error }, 'an MCP request did not end well'));
    if (visit.signal.aborted) return close();

    const messages: unknown[] = [body].flat();
    const keyOf = (id: unknown): string => hashOf(JSON.stringify([peer.key, id]));
    // The library ends a response when all its requests are answered, and a cancelled one never is.
    const open = new Set(messages.flatMap((each) => requestedId(each) ?? []));
    let anyCancelled = false;
    const send = transport.send.bind(transport);
    transport.send = async (message, options) => {
      await send(message, options);
      if (open.delete(respondedId(message) ?? NaN) && open.size === 0 && anyCancelled) close();
    };
    const unwatches = [...open].map((requestId) =>
      mcpCancellations.watch(keyOf(requestId), () => {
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
    visit.signal.addEventListener('abort', () => {
      for (const unwatch of unwatches) unwatch();
      close();
    });
    for (const message of messages) {
      const { method, params } = Object(message);
      const cancelled = cancelledId(message);
      if (cancelled !== undefined) mcpCancellations.cancel(keyOf(cancelled));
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
    // Failing that, the shell is free when its time is up.
    const own = project.ownShell.release(AbortSignal.timeout(RELEASE_MS)).catch(() => {});
    const all = Promise.all([this.#releases.get(owner), waitAtMost(RELEASE_MS, own)]);
    this.#releases.set(owner, all);
    await all;
    if (this.#releases.get(owner) === all) this.#releases.delete(owner);
  }

  #memoryOf(key: string): ClientMemory {
    const memory = this.#memories.get(key) ?? new ClientMemory();
    const [oldest = ''] = this.#memories.keys();
    const hasRoom = this.#memories.size < CLIENTS_REMEMBERED || this.#memories.has(key);
    this.#memories.delete(hasRoom ? key : oldest);
    this.#memories.set(key, memory);
    return memory;
  }
}
