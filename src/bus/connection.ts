// Opens NATS connections. The client's own defaults give up too soon and notice silence too late.
import { connect, Events, type ConnectionOptions, type NatsConnection } from 'nats';
import { codeOf, HoldfastError, messageOf } from '../protocol/errors.js';

export type { NatsConnection };

const CONNECT_MS = 5000;
const PING_MS = 10_000;
const RECONNECT_MS = 100;

/** The client ignores credentials in an address. A user with no password is a token. */
function parseAddress(address: string): ConnectionOptions & { servers: string } {
  try {
    const url = new URL(address.includes('://') ? address : `nats://${address}`);
    const [user, pass] = [url.username, url.password].map(decodeURIComponent);
    return {
      servers: url.host,
      ...(url.protocol === 'tls:' && { tls: {} }),
      ...(pass ? { user, pass } : user && { token: user }),
    };
  } catch {
    throw new HoldfastError(
      'invalid_request',
      'The NATS address is not a URL like nats://host:4222.',
    );
  }
}

export async function openConnection(
  address: string,
  options: ConnectionOptions,
): Promise<NatsConnection> {
  const parsed = parseAddress(address);
  try {
    return await connect({
      ...parsed,
      timeout: CONNECT_MS,
      pingInterval: PING_MS,
      noAsyncTraces: true,
      ...options,
    });
  } catch (error) {
    const server = `The NATS server at ${parsed.servers}`;
    throw codeOf(error) === 'AUTHORIZATION_VIOLATION'
      ? new HoldfastError('unauthenticated', `${server} refused the credentials in its address.`)
      : new HoldfastError('unavailable', `${server} can't be reached (${messageOf(error)}).`);
  }
}

/** A service's connection, which comes back by itself for as long as it takes. */
export function openLastingConnection(
  address: string,
  name: string,
  { waitForServer }: { waitForServer: boolean },
): Promise<NatsConnection> {
  return openConnection(address, {
    name,
    waitOnFirstConnect: waitForServer,
    maxReconnectAttempts: -1,
    reconnectTimeWait: RECONNECT_MS,
    reconnectJitter: RECONNECT_MS / 2,
    ignoreAuthErrorAbort: true,
  });
}

export function watchConnection(
  connection: NatsConnection,
  onChange: (connected: boolean) => void,
): void {
  void (async () => {
    for await (const { type } of connection.status()) {
      if (type === Events.Disconnect || type === Events.Reconnect)
        onChange(type === Events.Reconnect);
    }
  })();
}

export function maxPayloadOf(connection: NatsConnection): number {
  return connection.info?.max_payload ?? 1 << 20;
}
