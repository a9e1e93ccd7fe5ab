// What applies to every HTTP request: common headers, the origin check, authentication, and the
// format of errors.
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { HoldfastError, httpStatusOf, messageOf } from '../../protocol/errors.js';
import type { Logger } from '../../system/logger.js';
import type { Authenticate, AuthenticatedRequest } from '../auth/authenticated-request.js';
import { checkOrigin, type OriginSettings } from '../auth/origin-check.js';
import type { GatewayMetrics } from '../metrics.js';
import { toPublicError } from '../public-error.js';
import { bearerOf, sendJson } from './messages.js';

/** Every other route needs a token. A WebSocket, at `/`, sends its token in the handshake. */
const PUBLIC_ROUTES = [
  '/',
  '/assets/:name',
  '/manifest.webmanifest',
  '/login',
  '/logout',
  '/answer',
  '/healthz',
  '/readyz',
];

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

interface Dependencies {
  settings: OriginSettings;
  authenticate: Authenticate;
  metrics: Pick<GatewayMetrics, 'rejections'>;
  log: Logger;
  /** Aborted when the gateway begins to stop. */
  stopping: AbortSignal;
}

const authByRequest = new WeakMap<FastifyRequest, AuthenticatedRequest>();

/** Returns the authentication of a request to any route that is not public. */
export function authOf(request: FastifyRequest): AuthenticatedRequest {
  const auth = authByRequest.get(request);
  if (auth) return auth;
  throw new Error(`${request.routeOptions.url} is a public route, so its requests have no token`);
}

function setHeaders(reply: FastifyReply, headers: Record<string, string>): void {
  // Set on the raw response, so that routes which hijack the reply send them too.
  for (const [name, value] of Object.entries(headers)) reply.raw.setHeader(name, value);
}

/** Ends `auth` when the response closes, the client disconnects, or the gateway stops. */
function endWithRequest(
  auth: AuthenticatedRequest,
  request: FastifyRequest,
  reply: FastifyReply,
  stopping: AbortSignal,
): void {
  const { socket } = request.raw;
  const stop = (): void =>
    auth.end(new HoldfastError('unavailable', 'The gateway is stopping. Try again.'));
  const end = (): void => {
    stopping.removeEventListener('abort', stop);
    socket.off('close', end).off('end', end);
    auth.end();
  };
  stopping.addEventListener('abort', stop);
  if (socket.destroyed || socket.readableEnded || request.ws) return end();
  reply.raw.once('close', end);
  // A pipelined response that is queued behind another gets no event when the socket closes.
  socket.setMaxListeners(0).once('close', end).once('end', end);
}

/** Also converts Fastify's own errors, which carry a `statusCode`. */
function toProtocolError(log: Logger, request: FastifyRequest, error: unknown): HoldfastError {
  const status = error instanceof HoldfastError ? 0 : Number(Object(error).statusCode);
  if (status === 413)
    return new HoldfastError(
      'payload_too_large',
      `The body is over ${request.routeOptions.bodyLimit} bytes.`,
    );
  return status >= 400 && status < 500
    ? new HoldfastError('invalid_request', `${messageOf(error)}.`)
    : toPublicError(log, error);
}

export function addRequestHooks(
  app: FastifyInstance,
  { settings, authenticate, metrics, log, stopping }: Dependencies,
): void {
  // Bodies stay raw whatever their Content-Type. The protocol's codec detects the encoding.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  // `onRequest` runs before the body is read, so a client without a token cannot upload one.
  app.addHook('onRequest', async (request, reply) => {
    const route = request.routeOptions.url ?? '';
    setHeaders(reply, COMMON_HEADERS);
    // A health prober may use any host name for this machine, so it skips the origin check.
    if (route === '/healthz' || route === '/readyz') return;
    // Any page may press a notification's button, as ntfy's web app does. The page needs the token.
    const isAnswer = route === '/answer';
    if (isAnswer) setHeaders(reply, { 'access-control-allow-origin': '*' });
    let origin: string | undefined;
    try {
      origin = checkOrigin(isAnswer ? { host: request.headers.host } : request.headers, settings);
    } catch (error) {
      metrics.rejections.inc({ code: 'forbidden' });
      throw error;
    }
    if (origin) {
      setHeaders(reply, { ...CROSS_ORIGIN_HEADERS, 'access-control-allow-origin': origin });
      if (request.method === 'OPTIONS') return reply.code(204).send();
    }
    if (PUBLIC_ROUTES.includes(route)) return;
    const auth = await authenticate(bearerOf(request), request.raw.socket);
    authByRequest.set(request, auth);
    endWithRequest(auth, request, reply, stopping);
  });

  app.setErrorHandler((thrown, request, reply) => {
    const error = toProtocolError(log, request, thrown);
    if (error.code === 'unauthenticated') void reply.header('www-authenticate', 'Bearer');
    if (error.retryable) void reply.header('retry-after', '1');
    return sendJson(reply, httpStatusOf(error.code), { ok: false, error: error.toJSON() });
  });

  app.setNotFoundHandler(() => {
    throw new HoldfastError(
      'not_found',
      'There is no such route. Call a method with POST /v1/<method>; /openapi.json lists them.',
    );
  });
}
