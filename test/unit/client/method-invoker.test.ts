import { expect, it } from 'vitest';
import { MethodInvoker } from '../../../src/client/method-invoker.js';
import { Requester } from '../../../src/client/requester.js';

it('completes a long wait when the supervisor restarts more often than once per slice', async () => {
  let restarts = 0;
  const connection = {
    address: 'nats://restarting',
    async request(_target, _method, { timeoutMs }) {
      if (timeoutMs > 1000) return (restarts++, 'interrupted');
      const outcome = { kind: restarts < 20 ? 'timeout' : 'exited', from: 0 };
      return { ok: true, result: { outcome, session: { sessionId: 'build' } } };
    },
  };
  const invoker = new MethodInvoker(new Requester(connection, { retryForMs: 2000 }));
  const params = { sessionId: 'build', until: { kind: 'exit' }, timeoutMs: 3_600_000 };
  expect((await invoker.call('terminal.wait', params)).outcome.kind).toBe('exited');
});
