// Streams one turn to its end. Ctrl-C cancels it, and its outcome becomes the exit status.
import type { AgentHandle } from '../../client/agent-handle.js';
import type { TurnOutcome } from '../../protocol/agent-methods.js';
import { messageOf } from '../../protocol/errors.js';
import type { SessionEvent } from '../../protocol/session.js';
import { isCutShort } from '../../protocol/stop-reasons.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { EXIT } from '../commands/shared/command.js';
import type { Context } from '../commands/shared/context.js';
import { nameOf } from '../resolve-session.js';
import { ActionPrompter } from './action-prompter.js';
import { ChildApprovals } from './child-approvals.js';
import { TurnView } from './turn-view.js';

export const TURN_EXIT_CODES =
  'The status is 0 if the turn completed, 1 if it failed or was cut short, 130 if it was cancelled, 124 if it timed out, and 125 if Holdfast failed.';

/** Some agents send the last of an answer just after they have ended the turn. */
const LATE_TEXT_MS = 100;
const LATE_PAGES = 32;

interface Turn {
  agent: AgentHandle;
  turnId: string;
  /** Its events come after this one. */
  after: number;
}

export function exitCodeOfTurn({
  phase,
  code,
  stopReason,
}: Pick<TurnOutcome, 'phase' | 'code' | 'stopReason'>): number {
  if (phase === 'cancelled')
    return code === 'turn_timeout' ? EXIT.timeout : exitCodeForSignal('SIGINT');
  return Number(phase === 'failed' || isCutShort(stopReason));
}

/** The exit status, if this event ends a turn. */
export function exitCodeAfter(event: SessionEvent): number | undefined {
  if (event.type === 'completed') return exitCodeOfTurn({ phase: event.type, ...event.data });
  const ends = event.type === 'failed' || event.type === 'cancelled';
  return ends ? exitCodeOfTurn({ phase: event.type, code: event.data.code }) : undefined;
}

/** Shows the event that ends a turn, with any of its answer that follows within `waitMs`. */
export async function showTurnEnd(
  context: Context,
  agent: AgentHandle,
  view: TurnView,
  ending: SessionEvent,
  waitMs = LATE_TEXT_MS,
): Promise<void> {
  // Events go in their order. For a reader, the answer goes on in its line.
  if (context.json) await view.show(ending);
  const pages = ending.type === 'completed' ? LATE_PAGES : 0;
  for (let [after, page] = [ending.seq, 0]; page < pages; page++) {
    const { events } = await agent.call('session.events', { after, waitMs });
    const late = events.filter(
      ({ type, turnId }) => turnId === ending.turnId && type.startsWith('assistant_'),
    );
    for (const event of late) await view.show(event);
    const last = events.at(-1);
    if (!last || (last.turnId ?? ending.turnId) !== ending.turnId) break;
    after = last.seq;
  }
  if (!context.json) await view.show(ending);
}

export function requestCancel(context: Context, agent: AgentHandle, turnId: string): void {
  context.notify('Cancelling the turn. Ctrl-C again leaves without waiting.');
  agent.cancel(turnId).catch((error: unknown) => context.notify(messageOf(error)));
}

/** It takes the turn while that is still being stored, so that an early Ctrl-C cancels it too. */
export async function followTurn(context: Context, beginning: Promise<Turn>): Promise<number> {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    // After the first, the signal has its usual effect again. A failure to begin is reported below.
    process.once(
      signal,
      () =>
        void beginning.then(
          ({ agent, turnId }) => requestCancel(context, agent, turnId),
          () => {},
        ),
    );
  }
  const { agent, turnId, after } = await beginning;
  const view = new TurnView(context, agent);
  const asker = new ActionPrompter(context, agent, view);
  const children = new ChildApprovals(agent, asker);
  if (agent.facts.setup?.state === 'running') await view.note("[running the worktree's setup]");
  // An action from a turn that the agent began stays open under that turn's id, and holds this turn up.
  if (after > 0 && agent.facts.openActions > 0) await asker.catchUp();
  for await (const event of agent.events({ after })) {
    const anyTurns = ['stream_gap', 'action_updated', 'notice'].includes(event.type);
    if (event.turnId !== turnId && !anyTurns) continue;
    const status = exitCodeAfter(event);
    if (status !== undefined) {
      await showTurnEnd(context, agent, view, event);
      view.promptLine.hide();
      return status;
    }
    await view.show(event);
    children.onEvent(event);
    if (event.type === 'action_updated') await asker.update(event.data);
    if (event.type !== 'stream_gap') continue;
    const { outcome } = await agent.wait({ turnId, timeoutMs: 0 });
    if (outcome.kind === 'settled') return exitCodeOfTurn(outcome);
    await asker.catchUp();
  }
  throw new Error(`${nameOf(agent.facts)} was closed.`);
}
