// Connects through a gateway, from Node or from a browser.
import { createClient, type Client } from './client.js';
import { GatewayConnection, type GatewayLogin } from './gateway-connection.js';
import { Requester, requesterOptions, type RetryOptions } from './requester.js';

export async function connectGateway(
  url: string,
  login: GatewayLogin,
  retryOptions: RetryOptions,
): Promise<Client> {
  const open = (address: string): Promise<GatewayConnection> =>
    GatewayConnection.open(address, login);
  const connection = await open(url);
  return createClient(
    new Requester(connection, { ...requesterOptions(retryOptions), open }),
    connection.owner,
    connection.login,
  );
}
