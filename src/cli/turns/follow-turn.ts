// Streams one turn to its end. Ctrl-C cancels it, and its outcome becomes the exit status.
import type { AgentHandle } from '../../client/agent-handle.js';
import type { TurnOutcome } from '../../protocol/agent-methods.js';
import { messageOf } from '../../protocol/errors.js';
import type { SessionEvent } from '../../protocol/session.js';
import { signalStatus } from '../../system/signal-status.js';
import { EXIT } from '../command.js';
import type { Context } from '../context.js';
import { nameOf } from '../resolve-session.js';
import { Asker } from './asker.js';
import { ChildApprovals } from './child-approvals.js';
import { TurnView } from './turn-view.js';

export const TURN_STATUSES =
  'The status is 0 if the turn completed, 1 if it failed, 130 if it was cancelled, 124 if it timed out, and 125 if Holdfast failed.';

interface Turn {
  agent: AgentHandle;
  turnId: string;
  /** Its events come after this one. */
  after: number;
}

export function statusOfTurn({ phase, code }: Pick<TurnOutcome, 'phase' | 'code'>): number {
  if (phase === 'cancelled') return code === 'turn_timeout' ? EXIT.timeout : signalStatus('SIGINT');
  return Number(phase === 'failed');
}

/** The exit status, if this event ends a turn. */
export function statusAfter(event: SessionEvent): number | undefined {
  if (event.type === 'completed') return 0;
  const ends = event.type === 'failed' || event.type === 'cancelled';
  return ends ? statusOfTurn({ phase: event.type, code: event.data.code }) : undefined;
}

export function cancelSoon(context: Context, agent: AgentHandle, turnId: string): void {
  context.say('Cancelling the turn. Ctrl-C again leaves without waiting.');
  agent.cancel(turnId).catch((error: unknown) => context.say(messageOf(error)));
}

/** It takes the turn while that is still being stored, so that an early Ctrl-C cancels it too. */
export async function followTurn(context: Context, beginning: Promise<Turn>): Promise<number> {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    // After the first, the signal has its usual effect again. A failure to begin is reported below.
    process.once(
      signal,
      () =>
        void beginning.then(
          ({ agent, turnId }) => cancelSoon(context, agent, turnId),
          () => {},
        ),
    );
  }
  const { agent, turnId, after } = await beginning;
  const view = new TurnView(context);
  const asker = new Asker(context, agent, view);
  const children = new ChildApprovals(agent, asker);
  if (agent.facts.setup?.state === 'running') await view.note("[running the worktree's setup]");
  for await (const event of agent.events({ after })) {
    if (event.turnId !== turnId && event.type !== 'stream_gap') continue;
    await view.show(event);
    children.hear(event);
    if (event.type === 'action_updated') await asker.take(event.data);
    const status = statusAfter(event);
    if (status !== undefined) return status;
    if (event.type !== 'stream_gap') continue;
    const { outcome } = await agent.wait({ turnId, timeoutMs: 0 });
    if (outcome.kind === 'settled') return statusOfTurn(outcome);
  }
  throw new Error(`${nameOf(agent.facts)} was closed.`);
}
