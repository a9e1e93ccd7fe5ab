// Resolving an id prefix, with a fake client.
import { expect, it } from 'vitest';
import { resolveSession } from '../../../src/cli/resolve-session.js';
import { HoldfastError, sessionNotFound } from '../../../src/protocol/errors.js';

const IDS = [`term_abcd${'0'.repeat(28)}`, `term_1234${'0'.repeat(28)}`];

it('finds a session by its short id through a node that cannot filter by prefix', async () => {
  const client = {
    session: async (id) => (IDS.includes(id) ? { id } : Promise.reject(sessionNotFound(id))),
    async *list({ idPrefixes }) {
      if (idPrefixes)
        throw new HoldfastError('invalid_request', 'Unknown param.', { param: 'idPrefixes' });
      yield* IDS.map((sessionId) => ({ sessionId }));
    },
  };
  expect(await resolveSession(client, 'term_1234')).toEqual({ id: IDS[1] });
});
