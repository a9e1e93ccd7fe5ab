// MCP over streamable HTTP. It has no MCP sessions, so any gateway can take any request.
import { isAbsolute } from 'node:path';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Told } from '../../mcp/project.js';
import { decodeParams } from '../../protocol/codec.js';
import { checkPlain, pack } from '../../protocol/msgpack.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { GatewayParts } from '../parts.js';
import type { Visit } from '../visit.js';

const TOKENS_REMEMBERED = 256;

export class McpEndpoint {
  /** What each token's client has been shown. Another gateway goes on from the furthest read instead. */
  readonly #told = new Map<string, Map<string, Told>>();

  constructor(private readonly parts: GatewayParts) {}

  async serve(
    visit: Visit,
    request: FastifyRequest,
    reply: FastifyReply,
    body: Uint8Array,
  ): Promise<void> {
    if (request.method !== 'POST') return reply.code(405).header('allow', 'POST').send();
    const project = String(Object(request.query).project ?? '');
    const message = shallow(decodeParams(body));
    const [{ createMcpServer }, { StreamableHTTPServerTransport }] = await Promise.all([
      import('../../mcp/server.js'),
      import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
    ]);
    const server = createMcpServer({
      connect: async () => visit.client,
      project,
      told: this.#toldTo(visit.token.tokenId),
      startParams: (cwd) => (isAbsolute(project) ? { cwd } : {}),
    });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    const close = (): void =>
      void server
        .close()
        .catch((error: unknown) =>
          this.parts.log.warn({ err: error }, 'an MCP request did not end well'),
        );
    visit.signal.addEventListener('abort', close);
    if (visit.signal.aborted) return close();
    await transport.handleRequest(request.raw, reply.hijack().raw, message);
  }

  #toldTo(tokenId: string): Map<string, Told> {
    const told = this.#told.get(tokenId) ?? new Map();
    const [oldest = ''] = this.#told.keys();
    this.#told.delete(
      this.#told.size < TOKENS_REMEMBERED || this.#told.has(tokenId) ? tokenId : oldest,
    );
    this.#told.set(tokenId, told);
    return told;
  }
}

/** The library walks a message by recursion. */
function shallow(message: object): object {
  try {
    checkPlain(pack(message));
    return message;
  } catch {
    throw new HoldfastError('invalid_request', 'The message is nested too deeply.');
  }
}
