// The exports of `holdfast/browser`: the SDK over a gateway, with no dependency on Node.
import { HoldfastError } from '../protocol/errors.js';
import type { Client } from './client.js';
import { connectGateway } from './connect-gateway.js';
import type { Socket } from './gateway-connection.js';
import type { RetryOptions } from './requester.js';

export * from './shared-exports.js';

export interface ConnectOptions extends RetryOptions {
  /** The gateway's URL, such as `https://host:7433`. */
  url: string;
  /** An access token, from `holdfast token create` or `redeem`. */
  token: string;
}

/** Connects to a gateway over a WebSocket. */
export function connect({ url, token, ...retryOptions }: ConnectOptions): Promise<Client> {
  const WebSocket: new (url: string) => Socket = Reflect.get(globalThis, 'WebSocket');
  return connectGateway(
    url,
    { token, openSocket: (address) => new WebSocket(address) },
    retryOptions,
  );
}

async function postCode(url: string, route: string, code: string): Promise<{ token: string }> {
  const reply = await fetch(`${url.replace(/\/$/, '')}/${route}`, {
    method: 'POST',
    body: JSON.stringify({ code }),
    // A logout must be sent even if the page closes right away.
    keepalive: route === 'logout',
  })
    .then((response) => response.json())
    .catch(() => {
      throw new HoldfastError('unavailable', `The gateway at ${url} can't be reached.`);
    });
  const { ok, result, error } = Object(reply);
  if (ok) return result;
  if (error?.code) throw new HoldfastError(error.code, error.message);
  throw new HoldfastError(
    'unavailable',
    `The server at ${url} is not a Holdfast gateway. Check the URL.`,
  );
}

/** Exchanges a one-time login code, such as the one from `holdfast open`, for a token. */
export async function redeem({ url, code }: { url: string; code: string }): Promise<string> {
  return (await postCode(url, 'login', code)).token;
}

/** Revokes a token by its `login.logoutCode`, so a page can log out without keeping the token. */
export async function logOut({ url, code }: { url: string; code: string }): Promise<void> {
  await postCode(url, 'logout', code);
}
