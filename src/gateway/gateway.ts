// A gateway: puts its parts together, listens, and stops in order.
import { setMaxListeners } from 'node:events';
import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import websocket from '@fastify/websocket';
import { fastify, type FastifyInstance } from 'fastify';
import {
  respondsToPing,
  openReconnectingConnection,
  watchConnection,
  type NatsConnection,
} from '../bus/connection.js';
import { serveDiscovery } from '../bus/discovery.js';
import { JetStream } from '../bus/jetstream.js';
import { TokenStore } from '../bus/token-store.js';
import { gatewayCertificate, type Certificate } from '../config/certificate.js';
import type { Settings } from '../config/settings.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import { MAX_FRAME_BYTES } from '../protocol/frames.js';
import { version } from '../system/installation.js';
import { createLogger } from '../system/logger.js';
import { newId } from '../system/new-id.js';
import { waitAtMost } from '../system/timers.js';
import { FailedLogins } from './auth/failed-logins.js';
import { TokenAuthenticator } from './auth/token-authenticator.js';
import { addRoutes } from './http/routes.js';
import { McpCancellations } from './http/mcp-cancellations.js';
import { GatewayMetrics } from './metrics.js';
import type { GatewayParts } from './parts.js';
import { SharedOutputs } from './shared-output.js';
import { SocketConnection } from './socket/connection.js';
import { Upstreams } from './upstreams.js';

const DEFAULT_PORT = 7433;

/** For a request to arrive whole. Its answer may take as long as it waits. */
const REQUEST_MS = 30_000;
const KEEP_ALIVE_MS = 30_000;

const READY_MS = 2000;
const STOP_MS = 4000;

async function listen(
  app: FastifyInstance,
  settings: Settings,
  https: Certificate | undefined,
): Promise<string> {
  const { 'gateway.host': host, 'gateway.port': asked, lastGateway } = settings;
  const lastPort = Number(lastGateway && new URL(lastGateway).port) || undefined;
  const ports = asked ? [asked] : [lastPort ?? asked ?? DEFAULT_PORT, 0];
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
  const everywhere = host === '0.0.0.0' || host === '::';
  const names = [
    everywhere ? '127.0.0.1' : host,
    'localhost',
    ...(settings['gateway.hosts'] ?? []),
  ];
  const name = names.find((each) => https?.covers(each)) ?? names[0] ?? host;
  const shown = isIPv6(name) ? `[${name}]` : name;
  return `${https ? 'https' : 'http'}://${shown}:${Object(app.server.address()).port}`;
}

/** `live` is the gateway's own health, and `ready` whether it could serve a call. */
function healthChecks(
  nats: NatsConnection,
  tokens: TokenStore,
  upstreams: Upstreams,
): Parameters<typeof addRoutes>[2] {
  const passes = async (check: Promise<unknown>): Promise<boolean> =>
    (await waitAtMost(
      READY_MS,
      check.then(
        () => true,
        () => false,
      ),
    )) ?? false;
  const live = async (): Promise<string | undefined> =>
    (await respondsToPing(nats)) ? undefined : 'NATS is away';
  const ready = async (): Promise<string | undefined> => {
    const away = await live();
    if (away) return away;
    if (
      !(await passes(
        upstreams.of('holdfast').request('node.list', () => ({}), AbortSignal.timeout(READY_MS)),
      ))
    )
      return 'no supervisor answers';
    return (await passes(tokens.get('0'))) ? undefined : 'JetStream is away';
  };
  return { live, ready };
}

/** Runs until `signal` is aborted. Throws if it can't begin. */
export async function runGateway(
  settings: Settings,
  natsUrl: string,
  signal: AbortSignal,
  onReady: (url: string) => void,
): Promise<void> {
  const log = createLogger('gateway', settings.logLevel);
  const https = gatewayCertificate(settings);
  // Its types differ by server, though nothing here depends on that.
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
  const tokens = new TokenStore(new JetStream(nats));
  const gatekeeper = new TokenAuthenticator(
    tokens,
    new FailedLogins(settings['gateway.failedLogins']),
  );
  const upstreams = new Upstreams(natsUrl, settings);
  const metrics = new GatewayMetrics(nats);
  const outputs = new SharedOutputs(upstreams, metrics);
  const parts: GatewayParts = {
    settings,
    log,
    metrics,
    gatekeeper,
    upstreams,
    outputs,
    mcpCancellations: new McpCancellations(nats),
    stopping: signal,
  };
  const connections = new Set<SocketConnection>();
  setMaxListeners(0, signal);
  watchConnection(nats, (connected) => {
    log[connected ? 'info' : 'warn'](connected ? 'NATS is back' : 'NATS is away');
    if (connected) void gatekeeper.review();
  });
  try {
    await app.register(websocket, {
      options: { maxPayload: MAX_FRAME_BYTES, perMessageDeflate: false },
      // The library has begun to close the socket, with the code that fits.
      errorHandler: () => {},
    });
    addRoutes(app, parts, healthChecks(nats, tokens, upstreams), (socket, request) => {
      const connection = new SocketConnection(parts, socket, request);
      connections.add(connection);
      void connection.over.then(() => connections.delete(connection));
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
    await waitAtMost(STOP_MS, Promise.all([...connections].map(({ over }) => over)));
  } finally {
    gatekeeper.close();
    await waitAtMost(STOP_MS, app.close());
    await Promise.all([upstreams.close(), nats.close()]);
  }
}
