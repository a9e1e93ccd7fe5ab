// Opens NATS connections. The NATS client's defaults stop reconnecting too soon, and detect a dead
// server too late.
import { readFileSync } from 'node:fs';
import {
  credsAuthenticator,
  Events,
  nkeyAuthenticator,
  type ConnectionOptions,
  type NatsConnection,
} from 'nats';
import { splitServers } from '../protocol/address.js';
import { codeOf, HoldfastError, messageOf } from '../protocol/errors.js';
import { waitAtMost } from '../system/timers.js';
import { connectVerified, type VerifiedOptions } from './private-server.js';

export type { NatsConnection };

/** The credentials and certificates that do not fit in an address. Each value is a path. */
export type NatsLogin = Partial<
  Record<`nats.${'nkey' | 'creds' | 'ca' | 'cert' | 'key'}` | 'privateHome', string>
>;

const CONNECT_TIMEOUT_MS = 5000;
const PING_INTERVAL_MS = 10_000;
const PING_TIMEOUT_MS = 1000;
const RECONNECT_DELAY_MS = 100;

/**
 * The NATS client ignores credentials in a URL, so they are extracted here. A user without a
 * password is a token.
 */
function parseAddress(address: string): ConnectionOptions & { servers: string[] } {
  const parse = (server: string): URL =>
    new URL(server.includes('://') ? server : `nats://${server}`);
  try {
    const [first = '', ...others] = splitServers(address);
    const url = parse(first);
    const [user, pass] = [url.username, url.password].map(decodeURIComponent);
    return {
      servers: [url, ...others.map(parse)].map(({ host }) => host),
      ...(url.protocol === 'tls:' && { tls: {} }),
      ...(pass ? { user, pass } : user && { token: user }),
    };
  } catch {
    // The parser's own error is dropped, because it would repeat an address that may contain a
    // password.
    throw new HoldfastError(
      'invalid_request',
      'The NATS address is not a URL like nats://host:4222.',
    );
  }
}

function loginOptions(login: NatsLogin): VerifiedOptions {
  const read = (key: keyof NatsLogin): Buffer | undefined => {
    try {
      return login[key] ? readFileSync(login[key]) : undefined;
    } catch (error) {
      throw new HoldfastError(
        'invalid_request',
        `The file that ${key} names can't be read: ${messageOf(error)}.`,
      );
    }
  };
  const [nkey, creds] = [read('nats.nkey'), read('nats.creds')];
  const seed = nkey && Buffer.from(/\bSU[A-Z2-7]{56}\b/.exec(nkey.toString())?.[0] ?? '');
  if (seed?.length === 0)
    throw new HoldfastError(
      'invalid_request',
      'The file that nats.nkey names does not contain a user seed. A user seed begins with SU.',
    );
  const [ca, cert, key] = (['nats.ca', 'nats.cert', 'nats.key'] as const).map((each) =>
    read(each)?.toString(),
  );
  return {
    privateHome: login.privateHome,
    ...((creds ?? seed) && {
      authenticator: creds ? credsAuthenticator(creds) : nkeyAuthenticator(seed),
    }),
    ...((ca ?? cert) && { tls: { ca, cert, key } }),
  };
}

export async function openConnection(
  address: string,
  options: ConnectionOptions,
  login: NatsLogin = {},
): Promise<NatsConnection> {
  const parsed = { ...parseAddress(address), ...loginOptions(login) };
  try {
    return await connectVerified({
      ...parsed,
      timeout: CONNECT_TIMEOUT_MS,
      pingInterval: PING_INTERVAL_MS,
      noAsyncTraces: true,
      ...options,
    });
  } catch (error) {
    const server = `The NATS server at ${[parsed.servers].flat().join(', ')}`;
    throw codeOf(error) === 'AUTHORIZATION_VIOLATION'
      ? new HoldfastError('unauthenticated', `${server} refused the credentials.`)
      : new HoldfastError('unavailable', `${server} can't be reached (${messageOf(error)}).`);
  }
}

/** Opens a connection for a service. It reconnects indefinitely. */
export function openReconnectingConnection(
  address: string,
  name: string,
  { waitForServer, login }: { waitForServer: boolean; login: NatsLogin },
): Promise<NatsConnection> {
  return openConnection(
    address,
    {
      name,
      waitOnFirstConnect: waitForServer,
      maxReconnectAttempts: -1,
      reconnectTimeWait: RECONNECT_DELAY_MS,
      reconnectJitter: RECONNECT_DELAY_MS / 2,
      ignoreAuthErrorAbort: true,
    },
    login,
  );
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

/** Whether the server replies to a ping promptly. */
export async function respondsToPing(connection: NatsConnection): Promise<boolean> {
  return (
    (await waitAtMost(
      PING_TIMEOUT_MS,
      connection.rtt().catch(() => undefined),
    )) !== undefined
  );
}

export function maxPayloadOf(connection: NatsConnection): number {
  return connection.info?.max_payload ?? 1 << 20;
}
