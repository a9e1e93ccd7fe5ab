// Requests over NATS, as one owner.
import { ClientConnection } from '../bus/client-connection.js';
import type { NatsLogin } from '../bus/connection.js';
import { Requester, type RequesterOptions } from './requester.js';

export async function natsRequester(
  address: string,
  {
    owner,
    login,
    ...options
  }: Omit<RequesterOptions, 'open'> & { owner: string; login: NatsLogin },
): Promise<Requester> {
  let last: ClientConnection | undefined;
  const open = async (at: string): Promise<ClientConnection> =>
    (last = await ClientConnection.open(at, owner, login, last?.cluster));
  return new Requester(await open(address), { ...options, open });
}
