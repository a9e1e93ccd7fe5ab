// Creates a `Requester` that connects over NATS as one owner.
import { ClientConnection } from '../bus/client-connection.js';
import type { NatsLogin } from '../bus/connection.js';
import { Requester, type RequesterOptions } from './requester.js';

const MAX_KNOWN_SERVERS = 16;

export async function natsRequester(
  address: string,
  {
    owner,
    login,
    ...options
  }: Omit<RequesterOptions, 'open'> & { owner: string; login: NatsLogin },
): Promise<Requester> {
  // A cluster does not advertise servers that are down, so remember those seen earlier.
  let servers: string[] = [];
  const open = async (url: string): Promise<ClientConnection> => {
    const connection = await ClientConnection.open(url, owner, login, servers);
    servers = [...new Set([...connection.cluster, ...servers])].slice(0, MAX_KNOWN_SERVERS);
    return connection;
  };
  return new Requester(await open(address), { ...options, open });
}
