import { expect, it, vi } from 'vitest';
import { callWhileStarting } from '../../../src/cli/commands/common/call-while-starting.js';
import { HoldfastError } from '../../../src/protocol/errors.js';

/** An agent whose calls are unavailable, and which reports these states in turn. */
function agentIn(...states) {
  return {
    call: vi.fn().mockRejectedValue(new HoldfastError('unavailable', 'Not yet.')),
    refresh: async () => ({ reachable: true, runtimeState: states.shift() }),
  };
}

it('retries with one idempotency key for as long as the agent is starting', async () => {
  const agent = agentIn('starting', 'starting', 'ready');
  const notify = vi.fn();
  const result = callWhileStarting({ json: false, notify }, agent, 'agent.commands', {});
  notify.mockImplementationOnce(() => {});
  notify.mockImplementationOnce(() => agent.call.mockResolvedValue({ commands: [] }));
  expect(await result).toEqual({ commands: [] });
  expect(notify.mock.calls).toEqual(Array(2).fill(['The agent is still starting.']));
  const keys = agent.call.mock.calls.map(([, params]) => params.idempotencyKey);
  expect(keys).toEqual(Array(3).fill(keys[0]));
});

it('tries once more after the start has ended, and then fails', async () => {
  const agent = agentIn('ready');
  await expect(callWhileStarting({ json: true }, agent, 'agent.commands', {})).rejects.toThrow(
    'Not yet.',
  );
  expect(agent.call).toHaveBeenCalledTimes(2);
});
