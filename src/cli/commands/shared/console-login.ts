// An address that logs a browser in to the web console, once.
import type { Client } from '../../../client/client.js';
import type { Params } from '../../../protocol/methods.js';
import { userName } from '../../../system/user-name.js';

const LOGIN_MS = 30 * 86_400_000;

/** The code is in the fragment, which a browser sends to no server. */
export async function createConsoleLoginUrl(
  client: Client,
  gatewayUrl: string,
  { role = 'admin', name = userName(), ttlMs = LOGIN_MS }: Partial<Params<'token.create'>> = {},
): Promise<string> {
  const params = { owner: client.owner, role, name, ttlMs, as: 'human', oneTime: true } as const;
  for (;;) {
    // If the answer that held it was lost, nobody has that code, and it expires.
    const { token } = await client.call('token.create', params);
    if (token) return `${gatewayUrl.replace(/^ws/, 'http').replace(/\/$/, '')}/#code=${token}`;
  }
}
