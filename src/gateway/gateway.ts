// Assembles a gateway from its components, starts listening, and shuts down in order.
import { setMaxListeners } from 'node:events';
import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import websocket from '@fastify/websocket';
import { fastify, type FastifyInstance } from 'fastify';
import { openReconnectingConnection, watchConnection } from '../bus/connection.js';
import { serveDiscovery } from '../bus/discovery.js';
import { JetStream } from '../bus/jetstream.js';
import { NotificationStore } from '../bus/notification-store.js';
import { TokenStore } from '../bus/token-store.js';
import { gatewayCertificate, type Certificate } from '../config/certificate.js';
import type { Settings } from '../config/settings.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import { MAX_FRAME_BYTES } from '../protocol/frames.js';
import { version } from '../system/installation.js';
import { createLogger } from '../system/logger.js';
import { newId } from '../system/new-id.js';
import { waitAtMost } from '../system/timers.js';
import { AuthenticatedRequest, type Authenticate } from './auth/authenticated-request.js';
import { FailedLogins } from './auth/failed-logins.js';
import { TokenAuthenticator } from './auth/token-authenticator.js';
import { healthChecks } from './health.js';
import { addAnswerRoute } from './http/answer-route.js';
import { addConsoleRoutes } from './http/console-files.js';
import { addLoginRoutes } from './http/login-routes.js';
import { McpCancellations } from './http/mcp-cancellations.js';
import { addMcpRoute } from './http/mcp-endpoint.js';
import { addMethodRoutes } from './http/method-routes.js';
import { addRequestHooks } from './http/request-hooks.js';
import { addStatusRoutes } from './http/status-routes.js';
import { addStreamRoutes } from './http/streams.js';
import { GatewayMetrics } from './metrics.js';
import { SharedOutputs } from './shared-output.js';
import { SocketConnection } from './socket/connection.js';
import { Upstreams } from './upstreams.js';

const DEFAULT_PORT = 7433;

/** The time allowed to receive a request. The response has no limit, since a call may wait. */
const REQUEST_MS = 30_000;
const KEEP_ALIVE_MS = 30_000;

const STOP_MS = 4000;

/**
 * Listens and returns the gateway's URL. With no port configured, it prefers the last run's port,
 * and falls back to any free one.
 */
async function listen(
  app: FastifyInstance,
  settings: Settings,
  https: Certificate | undefined,
): Promise<string> {
  const { 'gateway.host': host, 'gateway.port': configuredPort, lastGateway } = settings;
  const lastPort = Number(lastGateway && new URL(lastGateway).port) || undefined;
  const ports = configuredPort ? [configuredPort] : [lastPort ?? configuredPort ?? DEFAULT_PORT, 0];
  await app.ready();
  for (const [index, port] of ports.entries()) {
    try {
      await app.listen({ host, port });
      break;
    } catch (error) {
      if (codeOf(error) === 'EADDRINUSE' && index + 1 < ports.length) continue;
      throw new Error(`The gateway can't listen on ${host}, port ${port}: ${messageOf(error)}.`, {
        cause: error,
      });
    }
  }
  const allInterfaces = host === '0.0.0.0' || host === '::';
  const names = [
    allInterfaces ? '127.0.0.1' : host,
    'localhost',
    ...(settings['gateway.hosts'] ?? []),
  ];
  const name = names.find((each) => https?.covers(each)) ?? names[0] ?? host;
  const urlHost = isIPv6(name) ? `[${name}]` : name;
  return `${https ? 'https' : 'http'}://${urlHost}:${Object(app.server.address()).port}`;
}

/** Runs until `signal` is aborted. Throws if the gateway cannot start. */
export async function runGateway(
  settings: Settings,
  natsUrl: string,
  signal: AbortSignal,
  onReady: (url: string) => void,
): Promise<void> {
  const log = createLogger('gateway', settings.logLevel);
  const https = gatewayCertificate(settings);
  // Fastify's instance type differs between HTTP and HTTPS, in ways that nothing here uses.
  const app = fastify({
    ...(https && { https: { cert: https.cert, key: https.key } }),
    bodyLimit: MAX_FRAME_BYTES,
    requestTimeout: REQUEST_MS,
    forceCloseConnections: true,
    exposeHeadRoutes: false,
  }) as FastifyInstance;
  app.server.maxConnections = settings['gateway.connections'];
  app.server.on('connection', (socket) => socket.setKeepAlive(true, KEEP_ALIVE_MS));
  const nats = await openReconnectingConnection(natsUrl, 'holdfast gateway', {
    waitForServer: false,
    login: settings,
  });
  const jetStream = new JetStream(nats);
  const tokens = new TokenStore(jetStream);
  const failures = new FailedLogins(settings['gateway.failedLogins']);
  const authenticator = new TokenAuthenticator(tokens, failures);
  const upstreams = new Upstreams(natsUrl, settings);
  const metrics = new GatewayMetrics(nats);
  const outputs = new SharedOutputs(upstreams, metrics);
  const authenticate: Authenticate = (token, socket) =>
    AuthenticatedRequest.begin({ authenticator, upstreams, metrics, log }, token, socket);
  const socketDependencies = {
    authenticate,
    authenticator,
    outputs,
    metrics,
    log,
    stopping: signal,
    ptyIdleMs: settings['gateway.ptyIdle'],
  };
  const connections = new Set<SocketConnection>();
  setMaxListeners(0, signal);
  watchConnection(nats, (connected) => {
    log[connected ? 'info' : 'warn'](connected ? 'reconnected to NATS' : 'disconnected from NATS');
    if (connected) void authenticator.reconcile();
  });
  try {
    await app.register(websocket, {
      options: { maxPayload: MAX_FRAME_BYTES, perMessageDeflate: false },
      // Nothing to do: `ws` is already closing the socket with the appropriate code.
      errorHandler: () => {},
    });
    addRequestHooks(app, { settings, authenticate, metrics, log, stopping: signal });
    addLoginRoutes(app, authenticator, log);
    addAnswerRoute(app, { store: new NotificationStore(jetStream), upstreams, failures, log });
    addStatusRoutes(app, healthChecks(nats, tokens, upstreams), metrics);
    addMethodRoutes(app, upstreams, settings);
    addStreamRoutes(app, outputs, log);
    addMcpRoute(app, { cancellations: new McpCancellations(nats), log, stopping: signal });
    addConsoleRoutes(app, (socket, request) => {
      const connection = new SocketConnection(socketDependencies, socket, request);
      connections.add(connection);
      void connection.closed.then(() => connections.delete(connection));
    });
    const url = await listen(app, settings, https);
    if (!https && !/^(?:127\.|::1$|localhost$)/.test(settings['gateway.host'])) {
      log.warn(
        'the gateway listens beyond loopback without TLS, so tokens and output cross the network in the clear',
      );
    }
    serveDiscovery(nats, {
      ...{ name: 'holdfast-gateway', id: newId('run'), version: version(), endpoints: [] },
      description: 'HTTP, WebSocket and MCP',
      metadata: { url, host: hostname() },
    });
    log.info({ url }, 'the gateway is ready');
    onReady(url);
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
    await waitAtMost(STOP_MS, Promise.all([...connections].map(({ closed }) => closed)));
  } finally {
    authenticator.close();
    await waitAtMost(STOP_MS, app.close());
    await Promise.all([upstreams.close(), nats.close()]);
  }
}
