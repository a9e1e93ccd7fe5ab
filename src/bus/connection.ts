// Opens NATS connections. The client's own defaults give up too soon and notice silence too late.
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

/** The ways to log in, and to verify the server, that an address can't hold. Each is a path. */
export type NatsLogin = Partial<
  Record<`nats.${'nkey' | 'creds' | 'ca' | 'cert' | 'key'}` | 'privateHome', string>
>;

const CONNECT_MS = 5000;
const PING_MS = 10_000;
const PING_ANSWER_MS = 1000;
const RECONNECT_MS = 100;

/** The client ignores credentials in an address. A user with no password is a token. */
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
        `The file of ${key} can't be read: ${messageOf(error)}.`,
      );
    }
  };
  const [nkey, creds] = [read('nats.nkey'), read('nats.creds')];
  const seed = nkey && Buffer.from(/\bSU[A-Z2-7]{56}\b/.exec(nkey.toString())?.[0] ?? '');
  if (seed?.length === 0)
    throw new HoldfastError(
      'invalid_request',
      "The file of nats.nkey holds no user's seed, which begins with SU.",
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
      timeout: CONNECT_MS,
      pingInterval: PING_MS,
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

/** A service's connection, which comes back by itself for as long as it takes. */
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
      reconnectTimeWait: RECONNECT_MS,
      reconnectJitter: RECONNECT_MS / 2,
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

/** Whether the server answers a ping now. */
export async function respondsToPing(connection: NatsConnection): Promise<boolean> {
  return (
    (await waitAtMost(
      PING_ANSWER_MS,
      connection.rtt().catch(() => undefined),
    )) !== undefined
  );
}

export function maxPayloadOf(connection: NatsConnection): number {
  return connection.info?.max_payload ?? 1 << 20;
}
