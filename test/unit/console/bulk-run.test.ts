// Tests the order in which a bulk operation takes sessions.
import { expect, it, vi } from 'vitest';
import { runBulk } from '../../../src/console/home/bulk-run.js';

// That module needs a page.
vi.mock('../../../src/console/state/storage.js', () => ({ onLogout() {} }));

it('deletes tasks before their agent, whose end would count as a change to them', async () => {
  const running = { kind: 'terminal', lifecycle: 'running', reachable: true, activity: {} };
  const agent = { ...running, kind: 'agent', sessionId: 'agent', createdAt: 0 };
  const tasks = Array.from({ length: 40 }, (_, at) => ({
    ...running,
    sessionId: `task ${at}`,
    parentId: 'agent',
    createdAt: at + 1,
  }));
  const all = [agent, ...tasks];
  const deleted = [];
  const call = async (method, { sessionId }) => {
    if (method === 'session.operation') return { operation: { status: 'completed' } };
    const facts = all.find((each) => each.sessionId === sessionId);
    return { session: deleted.includes('agent') ? { ...facts, lifecycle: 'closed' } : facts };
  };
  const progress = await runBulk(
    { client: { call }, overview: { note() {}, forget() {}, relist() {} } },
    {
      type: 'delete',
      targets: all.map((facts) => ({ facts })),
      mutate: async (_, { sessionId }) => ({ operationId: deleted.push(sessionId) }),
      stop: new AbortController().signal,
      onProgress() {},
    },
  );
  expect(progress).toEqual({ total: 41, done: 41, failed: [] });
  expect(deleted.at(-1)).toBe('agent');
});
