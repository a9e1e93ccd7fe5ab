// The exports of `holdfast/browser`: the same SDK, through a gateway, with nothing of Node's in it.
import type { Client } from './client.js';
import { connectGateway } from './connect-gateway.js';
import type { Socket } from './gateway-connection.js';
import type { Patience } from './requester.js';

export * from './shared-exports.js';

export interface ConnectOptions extends Patience {
  /** The gateway's address, as `https://host:7433`. */
  url: string;
  token: string;
}

export function connect({ url, token, ...patience }: ConnectOptions): Promise<Client> {
  const WebSocket: new (url: string) => Socket = Reflect.get(globalThis, 'WebSocket');
  return connectGateway(url, { token, openSocket: (address) => new WebSocket(address) }, patience);
}
