// Walks every path of the extensions and worktree charts.
import { expect, it } from 'vitest';
import { extensionsMachine } from '../../../machines/extensions.js';
import { worktreeMachine } from '../../../machines/worktree.js';
import { untaken, walk } from '../../support/chart-paths.js';

const plain = (...types) => types.map((type) => ({ type }));

it('switches extensions only after their servers have connected and the agent has started', () => {
  const events = [
    ...['a', 'b'].map((key) => ({
      type: 'agent.applyExtensions',
      requested: [key],
      operationId: key,
    })),
    ...[false, true].map((recoverPrevious) => ({
      type: 'agent.resumeExtensions',
      recoverPrevious,
    })),
    ...plain('rested', 'connected', 'opened'),
    { type: 'broke', failure: { code: 'mcp_failed', message: '' } },
  ];
  const statuses = {
    settled: /completed|cancelled|^$/,
    waiting: /pending/,
    connecting: /running/,
    starting: /running/,
    failed: /failed/,
  };
  const check = ({ before, event, after, path }) => {
    const { current, requested } = after.context;
    if (String(current) !== String(before.context.current))
      expect([before.value, event.type, current]).toEqual(['starting', 'opened', requested]);
    if (after.value === 'settled') expect(requested).toEqual(current);
    expect(path.findLast(({ type }) => type === 'report')?.params.status ?? '').toMatch(
      statuses[after.value],
    );
  };
  const identify = ({ context: { current, requested } }) => [current, requested];
  expect(
    untaken(extensionsMachine, () => walk(extensionsMachine, { events, identify, check })),
  ).toEqual([]);
});

it('removes a used worktree only on cleanup, and leaves none half created after a crash', () => {
  const events = [
    ...plain('session_created', 'session_failed', 'worktree.cleanup', 'erased'),
    ...[false, true].map((keep) => ({ type: 'recover', keep })),
  ];
  const check = ({ before, event, after }) => {
    if (before.value === 'ready')
      expect(after.value).toBe(event.type === 'worktree.cleanup' ? 'removing' : 'ready');
    if (event.type === 'recover') expect(after.value).not.toBe('preparing');
  };
  expect(
    untaken(worktreeMachine, () => walk(worktreeMachine, { events, identify: () => [], check })),
  ).toEqual([]);
});
