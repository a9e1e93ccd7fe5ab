// Creates a one-time login URL for the web console.
import type { Client } from '../../../client/client.js';
import type { Params } from '../../../protocol/methods.js';
import { userName } from '../../../system/user-name.js';

const DEFAULT_LOGIN_TTL_MS = 30 * 86_400_000;

/** The code goes in the URL's fragment, which browsers never send to a server. */
export async function createConsoleLoginUrl(
  client: Pick<Client, 'owner' | 'call'>,
  gatewayUrl: string,
  {
    role = 'admin',
    name = userName(),
    ttlMs = DEFAULT_LOGIN_TTL_MS,
  }: Partial<Params<'token.create'>> = {},
): Promise<string> {
  const params = { owner: client.owner, role, name, ttlMs, as: 'human', oneTime: true } as const;
  for (;;) {
    // A retried call returns no code if the first reply was lost. That code expires unused.
    const { token } = await client.call('token.create', params);
    if (token) return `${gatewayUrl.replace(/^ws/, 'http').replace(/\/$/, '')}/#code=${token}`;
  }
}
