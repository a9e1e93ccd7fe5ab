// Calls a method that may have to start the agent, and keeps retrying while the agent starts. A
// slow start can outlast the CLI's normal retry period.
import { randomUUID } from 'node:crypto';
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { SessionParams } from '../../../client/session-handle.js';
import { codeOf } from '../../../protocol/errors.js';
import type { Result, SessionMethod } from '../../../protocol/methods.js';
import type { Output } from '../../io/output.js';

/** A faster start needs no message. */
const NOTICE_DELAY_MS = 3000;

export async function callWhileStarting<Name extends SessionMethod>(
  output: Pick<Output, 'json' | 'notify'>,
  agent: AgentHandle,
  method: Name,
  params: SessionParams<Name>,
): Promise<Result<Name>> {
  const notify = (message: string): void => {
    if (!output.json) output.notify(message);
  };
  const timer = setTimeout(() => notify('Waiting for the agent.'), NOTICE_DELAY_MS);
  // One idempotency key across all attempts makes the call take effect once.
  const keyed = { ...params, idempotencyKey: randomUUID() };
  try {
    // Try once more after the start ends, since it may have ended just after the last attempt.
    for (let starting = true; ;) {
      try {
        return await agent.call(method, keyed);
      } catch (error) {
        if (codeOf(error) !== 'unavailable' || !starting) throw error;
      }
      const { runtimeState, waitingForProcess = false, reachable } = await agent.refresh();
      starting = reachable && (runtimeState === 'starting' || waitingForProcess);
      if (starting)
        notify(
          `The agent is still ${waitingForProcess ? 'waiting for a free process' : 'starting'}.`,
        );
    }
  } finally {
    clearTimeout(timer);
  }
}
