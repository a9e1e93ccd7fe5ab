// How `exec` retries on a busy shell, against a fake project whose replies are scripted.
import { expect, it, vi } from 'vitest';
import { ClientMemory } from '../../../src/mcp/project/client-memory.js';
import { runQueued } from '../../../src/mcp/shell/queued-exec.js';
import { HoldfastError } from '../../../src/protocol/errors.js';

const RESULT = { status: 'finished', exitCode: 0 };

/** Runs one command in a shell that is busy at the first attempt, and free at the second. */
async function execOnBusyShell({ alreadyRunning }) {
  const busy = new HoldfastError('terminal_busy', 'The shell is busy.', { command: 'slow' });
  const shell = {
    id: 'term_1',
    facts: {
      ...{ sessionId: 'term_1', kind: 'terminal', lifecycle: 'running', cursor: 0 },
      ...{ activity: { state: 'prompt' }, nextActions: [] },
    },
    exec: vi.fn().mockRejectedValueOnce(busy).mockResolvedValue(RESULT),
    wait: async () => ({ kind: 'condition_met', index: 0 }),
  };
  const memory = new ClientMemory();
  let existing = alreadyRunning ? shell : undefined;
  const project = {
    memory,
    reported: ({ facts }) => memory.reported(facts),
    startParamsFor: () => ({}),
    find: async () => existing,
    start: async () => (existing = shell),
  };
  const call = {
    ...{ project, signal: new AbortController().signal, startedAt: 0 },
    ...{ timeLeft: () => 1000, note: () => {}, onCancel: () => {} },
  };
  const request = { command: 'true', maxBytes: 1000 };
  const timing = { timeoutMs: 1000, isExplicit: false };
  const run = await runQueued(call, 'main', request, timing, async (finished) => finished);
  return { ...run, attempts: shell.exec.mock.calls.map(([params]) => params) };
}

it('reports a shell as started by this call even if it was busy at first', async () => {
  expect(await execOnBusyShell({ alreadyRunning: false })).toMatchObject({
    started: true,
    result: RESULT,
    attempts: { length: 2 },
  });
});

it('does not report an existing shell as started', async () => {
  expect(await execOnBusyShell({ alreadyRunning: true })).toMatchObject({
    started: false,
    result: RESULT,
  });
});

it('uses one idempotency key for every attempt', async () => {
  const [first, second] = (await execOnBusyShell({ alreadyRunning: true })).attempts;
  expect(first.idempotencyKey).toEqual(expect.any(String));
  expect(second.idempotencyKey).toBe(first.idempotencyKey);
});
