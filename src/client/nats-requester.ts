// Requests over NATS, as one owner.
import { ClientConnection } from '../bus/client-connection.js';
import type { NatsLogin } from '../bus/connection.js';
import { Requester, type RequesterOptions } from './requester.js';

const SERVERS_KEPT = 16;

export async function natsRequester(
  address: string,
  {
    owner,
    login,
    ...options
  }: Omit<RequesterOptions, 'open'> & { owner: string; login: NatsLogin },
): Promise<Requester> {
  // A server that is down at the moment is not advertised, so earlier ones are kept.
  let servers: string[] = [];
  const open = async (at: string): Promise<ClientConnection> => {
    const connection = await ClientConnection.open(at, owner, login, servers);
    servers = [...new Set([...connection.cluster, ...servers])].slice(0, SERVERS_KEPT);
    return connection;
  };
  return new Requester(await open(address), { ...options, open });
}
