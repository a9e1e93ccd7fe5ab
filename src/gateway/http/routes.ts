// The gateway's routes, and what every request goes through first.
import type { IncomingMessage } from 'node:http';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { WebSocket } from 'ws';
import { decodeParams, toJson } from '../../protocol/codec.js';
import { HoldfastError, httpStatusOf, messageOf } from '../../protocol/errors.js';
import { METHODS } from '../../protocol/methods.js';
import { MAX_FRAME_BYTES } from '../../protocol/frames.js';
import { checkOrigin } from '../auth/origin-check.js';
import type { GatewayParts } from '../parts.js';
import { toPublicError, AuthenticatedRequest } from '../auth/authenticated-request.js';
import { ConsoleFiles } from './console-files.js';
import { callAndAbortOnDisconnect, waitForPendingDisconnect } from './client-disconnect.js';
import { addLoginRoutes, bearerOf } from './login-routes.js';
import { McpEndpoint } from './mcp-endpoint.js';
import { openApi } from './openapi.js';
import { streamEvents, streamFeed, streamOutput } from './streams.js';

/** Each gives what is wrong, if anything is. */
type HealthChecks = Record<'live' | 'ready', () => Promise<string | undefined>>;

/** Every other route needs a token. The WebSocket asks for one in its handshake. */
const OPEN_ROUTES = ['/', '/assets/:name', '/login', '/logout', '/healthz', '/readyz'];

const COMMON_HEADERS = {
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
};

const CROSS_ORIGIN_HEADERS = {
  vary: 'Origin',
  'access-control-allow-headers':
    'Authorization, Content-Type, Idempotency-Key, Last-Event-ID, Mcp-Protocol-Version, Mcp-Session-Id',
  'access-control-allow-methods': 'GET, POST, DELETE',
  'access-control-expose-headers': 'Holdfast-Cursor, Mcp-Session-Id',
};

function sendJson(reply: FastifyReply, status: number, value: object): FastifyReply {
  return reply.code(status).type('application/json; charset=utf-8').send(toJson(value));
}

function asOurs(parts: GatewayParts, request: FastifyRequest, error: unknown): HoldfastError {
  const status = error instanceof HoldfastError ? 0 : Number(Object(error).statusCode);
  if (status === 413)
    return new HoldfastError(
      'payload_too_large',
      `The body is over ${request.routeOptions.bodyLimit} bytes.`,
    );
  return status >= 400 && status < 500
    ? new HoldfastError('invalid_request', `${messageOf(error)}.`)
    : toPublicError(parts, error);
}

export function addRoutes(
  app: FastifyInstance,
  parts: GatewayParts,
  health: HealthChecks,
  onSocket: (socket: WebSocket, request: IncomingMessage) => void,
): void {
  const { settings, metrics, stopping } = parts;
  const visits = new WeakMap<FastifyRequest, AuthenticatedRequest>();
  const visitOf = (request: FastifyRequest): AuthenticatedRequest => {
    const visit = visits.get(request);
    if (visit) return visit;
    throw new Error(`${request.routeOptions.url} is open, and has no token`);
  };
  const bodyOf = ({ body }: FastifyRequest): Uint8Array =>
    body instanceof Uint8Array ? body : new Uint8Array();

  // Whatever its type is said to be, a body is parsed as the protocol's are.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  // This runs before the body is read.
  app.addHook('onRequest', async (request, reply) => {
    const route = request.routeOptions.url ?? '';
    for (const [name, value] of Object.entries(COMMON_HEADERS)) reply.raw.setHeader(name, value);
    // A health check is asked by whatever name its prober has for this machine.
    if (route === '/healthz' || route === '/readyz') return;
    try {
      const origin = checkOrigin(request.headers, settings);
      const allowing = origin
        ? { ...CROSS_ORIGIN_HEADERS, 'access-control-allow-origin': origin }
        : {};
      for (const [name, value] of Object.entries(allowing))
        reply.raw.setHeader(name, String(value));
      if (origin && request.method === 'OPTIONS') return reply.code(204).send();
    } catch (error) {
      metrics.refusals.inc({ code: 'forbidden' });
      throw error;
    }
    if (OPEN_ROUTES.includes(route)) return;
    const { socket } = request.raw;
    const visit = await AuthenticatedRequest.begin(parts, bearerOf(request), socket);
    const stop = (): void =>
      visit.end(new HoldfastError('unavailable', 'The gateway is stopping. Try again.'));
    const end = (): void => {
      stopping.removeEventListener('abort', stop);
      socket.off('close', end).off('end', end);
      visit.end();
    };
    visits.set(request, visit);
    stopping.addEventListener('abort', stop);
    if (socket.destroyed || socket.readableEnded || request.ws) return end();
    reply.raw.once('close', end);
    // A response that is queued behind another hears nothing of the socket's end.
    socket.setMaxListeners(0).once('close', end).once('end', end);
  });

  app.setErrorHandler((thrown, request, reply) => {
    const error = asOurs(parts, request, thrown);
    if (error.code === 'unauthenticated') void reply.header('www-authenticate', 'Bearer');
    if (error.retryable) void reply.header('retry-after', '1');
    return sendJson(reply, httpStatusOf(error.code), { ok: false, error: error.toJSON() });
  });

  app.setNotFoundHandler(() => {
    throw new HoldfastError(
      'not_found',
      'There is no such route. Methods take POST /v1/<method>; /openapi.json lists them.',
    );
  });

  const consoleFiles = new ConsoleFiles();
  app.route({
    method: 'GET',
    url: '/',
    handler: (_request, reply) => consoleFiles.sendPage(reply),
    wsHandler: (socket, request) => onSocket(socket, request.raw),
  });
  app.get<{ Params: { name: string } }>('/assets/:name', (request, reply) =>
    consoleFiles.sendAsset(request.params.name, request, reply),
  );
  addLoginRoutes(app, parts, bodyOf);

  for (const [url, check] of [
    ['/healthz', health.live],
    ['/readyz', health.ready],
  ] as const) {
    // However many ask at once, there is one check.
    let checking: Promise<string | undefined> | undefined;
    app.get(url, async (_request, reply) => {
      const problem = await (checking ??= check().finally(() => (checking = undefined)));
      return reply.code(problem ? 503 : 200).send(`${problem ?? 'ok'}\n`);
    });
  }

  app.get('/metrics', async (request, reply) => {
    if (visitOf(request).token.sessionId)
      throw new HoldfastError('forbidden', 'A link to one session does not reach the metrics.');
    return reply.type(metrics.contentType).send(await metrics.text());
  });

  let description: object | undefined;
  app.get('/openapi.json', async (_request, reply) =>
    sendJson(reply, 200, (description ??= openApi())),
  );

  const answer = async (
    method: string,
    request: FastifyRequest,
    reply: FastifyReply,
  ): Promise<FastifyReply> => {
    const visit = visitOf(request);
    const result = await visit.measure('http', method, async () => {
      const params = decodeParams(bodyOf(request));
      const key = request.headers['idempotency-key'];
      if (key !== undefined && (params.idempotencyKey ??= key) !== key) {
        throw new HoldfastError(
          'invalid_request',
          'The header Idempotency-Key and the param idempotencyKey differ.',
        );
      }
      await waitForPendingDisconnect();
      if (method !== 'terminal.exec') return visit.call(method, params);
      return callAndAbortOnDisconnect(parts, visit, method, params);
    });
    return sendJson(reply, 200, { ok: true, result });
  };
  app.post<{ Params: { method: string } }>('/v1/:method', (request, reply) =>
    answer(request.params.method, request, reply),
  );
  // Twice the limit leaves room for base64, and for the escapes of JSON.
  const bodyLimit = Math.max(
    MAX_FRAME_BYTES,
    2 * settings['limits.prompt'],
    2 * settings['limits.blob'],
  );
  for (const [method, { takesBlobs }] of Object.entries(METHODS)) {
    if (takesBlobs)
      app.post(`/v1/${method}`, { bodyLimit }, (request, reply) => answer(method, request, reply));
  }

  const streams = {
    '/v1/events': streamFeed,
    '/v1/sessions/:id/events': streamEvents,
    '/v1/sessions/:id/output': streamOutput,
  };
  for (const [url, stream] of Object.entries(streams)) {
    app.get(url, (request, reply) => stream({ parts, visit: visitOf(request), request, reply }));
  }

  const mcp = new McpEndpoint(parts);
  app.route({
    method: ['POST', 'GET', 'DELETE'],
    url: '/mcp',
    handler: (request, reply) => {
      const visit = visitOf(request);
      return visit.measure('http', 'mcp', async () => {
        await waitForPendingDisconnect();
        return mcp.serve(visit, request, reply, bodyOf(request));
      });
    },
  });
}
