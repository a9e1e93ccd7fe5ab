// The exports of `holdfast/browser`: the same SDK, through a gateway, with nothing of Node's in it.
import { HoldfastError } from '../protocol/errors.js';
import type { Client } from './client.js';
import { connectGateway } from './connect-gateway.js';
import type { Socket } from './gateway-connection.js';
import type { RetryOptions } from './requester.js';

export * from './shared-exports.js';

export interface ConnectOptions extends RetryOptions {
  /** The gateway's address, as `https://host:7433`. */
  url: string;
  token: string;
}

export function connect({ url, token, ...patience }: ConnectOptions): Promise<Client> {
  const WebSocket: new (url: string) => Socket = Reflect.get(globalThis, 'WebSocket');
  return connectGateway(url, { token, openSocket: (address) => new WebSocket(address) }, patience);
}

async function postCode(url: string, route: string, code: string): Promise<{ token: string }> {
  const reply = await fetch(`${url.replace(/\/$/, '')}/${route}`, {
    method: 'POST',
    body: JSON.stringify({ code }),
    // It goes out even if the page is closed at once.
    keepalive: route === 'logout',
  })
    .then((response) => response.json())
    .catch(() => {
      throw new HoldfastError('unavailable', `The gateway at ${url} can't be reached.`);
    });
  const { ok, result, error } = Object(reply);
  if (ok) return result;
  if (error?.code) throw new HoldfastError(error.code, error.message);
  throw new HoldfastError('unavailable', `What answers at ${url} is not a gateway.`);
}

/** Swaps a one-time code, as `holdfast open` makes, for its token. */
export async function redeem({ url, code }: { url: string; code: string }): Promise<string> {
  return (await postCode(url, 'login', code)).token;
}

/** Revokes the token whose `login.logoutCode` this is. A page can keep the code, and forget the token. */
export async function logOut({ url, code }: { url: string; code: string }): Promise<void> {
  await postCode(url, 'logout', code);
}
