// One agent session for several tests, since starting a real agent costs as much as ten turns.
import { afterAll, beforeEach } from 'vitest';

/**
 * Shares the session that `create` returns among the tests of a `describe` block. A failed test may leave
 * a turn open, so the next test gets a new session. No test may therefore rely on an earlier one.
 */
export function sharedAgent(create) {
  let agent;
  async function close() {
    const used = agent;
    agent = undefined;
    if (used && used.facts.lifecycle !== 'closed') await used.close();
  }
  beforeEach(async ({ onTestFailed }) => {
    agent ??= await create();
    onTestFailed(close);
  });
  afterAll(close);
  return new Proxy(
    {},
    {
      get: (_, name) => (typeof agent[name] === 'function' ? agent[name].bind(agent) : agent[name]),
    },
  );
}
