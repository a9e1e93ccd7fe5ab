// Streams the turn that a review's comments or a conflict have started.
import type { Client } from '../../../client/client.js';
import type { SentPrompt, WorktreeHandle } from '../../../client/worktree-handle.js';
import { codeOf } from '../../../protocol/errors.js';
import { followTurn } from '../../conversation/follow-turn.js';
import type { Context } from '../common/context.js';

export async function isAgentRunning(
  client: Client,
  { sessionId }: WorktreeHandle,
): Promise<boolean> {
  const session = await client.session(sessionId).catch((error: unknown) => {
    if (codeOf(error) !== 'session_not_found') throw error;
  });
  return session?.facts.lifecycle === 'running';
}

/** Returns the turn's exit code, or `undefined` if the prompt is waiting in the queue. */
export async function followPrompt(
  context: Context,
  sessionId: string,
  send: () => Promise<SentPrompt>,
): Promise<number | undefined> {
  const agent = await context.agent(sessionId);
  const after = agent.facts.lastSeq;
  const sent = await send();
  const { turnId } = sent;
  if (turnId) return followTurn(context, Promise.resolve({ agent, turnId, after }));
  context.notify('The agent is in a turn, so the prompt is queued.');
  await context.print(sent);
  return undefined;
}
