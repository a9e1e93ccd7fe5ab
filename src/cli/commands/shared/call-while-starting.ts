// Makes a call that may have to start the agent. A slow agent outlasts the time for which the CLI retries a call.
import { randomUUID } from 'node:crypto';
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { SessionParams } from '../../../client/session-handle.js';
import { codeOf } from '../../../protocol/errors.js';
import type { Result, SessionMethod } from '../../../protocol/methods.js';
import type { Context } from './context.js';

/** A start that is quicker than this is not worth a message. */
const QUIET_MS = 3000;

export async function callWhileStarting<Name extends SessionMethod>(
  context: Context,
  agent: AgentHandle,
  method: Name,
  params: SessionParams<Name>,
): Promise<Result<Name>> {
  const say = (message: string): unknown => context.json || context.notify(message);
  const timer = setTimeout(() => say('Waiting for the agent.'), QUIET_MS);
  // With one key, it takes effect once however often it is sent.
  const keyed = { ...params, idempotencyKey: randomUUID() };
  try {
    // It is tried once more after the start has ended, which may have been just after the last attempt.
    for (let starting = true; ;) {
      try {
        return await agent.call(method, keyed);
      } catch (error) {
        if (codeOf(error) !== 'unavailable' || !starting) throw error;
      }
      const { runtimeState, waitingForProcess = false, reachable } = await agent.refresh();
      starting = reachable && (runtimeState === 'starting' || waitingForProcess);
      if (starting)
        say(`The agent is still ${waitingForProcess ? 'waiting for a free process' : 'starting'}.`);
    }
  } finally {
    clearTimeout(timer);
  }
}
