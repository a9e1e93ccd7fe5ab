// Connects through a gateway, from Node or from a browser.
import { createClient, type Client } from './client.js';
import { GatewayConnection, type GatewayLogin } from './gateway-connection.js';
import { Requester, retryOptions, type Patience } from './requester.js';

export async function connectGateway(
  url: string,
  login: GatewayLogin,
  patience: Patience,
): Promise<Client> {
  const open = (address: string): Promise<GatewayConnection> =>
    GatewayConnection.open(address, login);
  const connection = await open(url);
  return createClient(
    new Requester(connection, { ...retryOptions(patience), open }),
    connection.owner,
    connection.login,
  );
}
