// Streams one turn until it ends. Ctrl-C cancels the turn, and its outcome becomes the exit code.
import type { AgentHandle } from '../../client/agent-handle.js';
import type { TurnOutcome } from '../../protocol/agent-methods.js';
import type { SessionEvent } from '../../protocol/session.js';
import { isCutShort } from '../../protocol/stop-reasons.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { errorText } from '../io/error-text.js';
import { EXIT } from '../io/exit-codes.js';
import type { Notices, Output } from '../io/output.js';
import { nameOf } from '../resolve-session.js';
import { ActionPrompter, type PrompterContext } from './action-prompter.js';
import { ChildApprovals } from './child-approvals.js';
import { TurnView } from './turn-view.js';

export const TURN_EXIT_CODES =
  'Exit code: 0 if the turn completed, 1 if it failed or was cut short, 124 if it timed out, 130 if it was cancelled, 125 if Holdfast failed.';

/** Some agents send the last of their answer just after they end the turn. */
const LATE_TEXT_MS = 100;
const MAX_LATE_PAGES = 32;

/** An outage just after a turn's end delays the command by no more than this. */
const RECEIPT_MS = 5000;

interface Turn {
  agent: AgentHandle;
  turnId: string;
  /** The turn's events come after this `seq`. */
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

/** Returns the exit code if this event ends a turn. */
export function exitCodeAfter(event: SessionEvent): number | undefined {
  if (event.type === 'completed') return exitCodeOfTurn({ phase: event.type, ...event.data });
  const ends = event.type === 'failed' || event.type === 'cancelled';
  return ends ? exitCodeOfTurn({ phase: event.type, code: event.data.code }) : undefined;
}

/** Shows the event that ends a turn, with any of its answer that follows within `waitMs`. */
export async function showTurnEnd(
  context: Pick<Output, 'json'>,
  agent: AgentHandle,
  view: TurnView,
  endEvent: SessionEvent,
  waitMs = LATE_TEXT_MS,
): Promise<void> {
  // JSON keeps the events in order. For a reader, the late text continues the answer, before the
  // ending.
  if (context.json) await view.show(endEvent);
  const pages = endEvent.type === 'completed' ? MAX_LATE_PAGES : 0;
  for (let [after, page] = [endEvent.seq, 0]; page < pages; page++) {
    const { events } = await agent.call('session.events', { after, waitMs });
    const late = events.filter(
      ({ type, turnId }) => turnId === endEvent.turnId && type.startsWith('assistant_'),
    );
    for (const event of late) await view.show(event);
    const last = events.at(-1);
    if (!last || (last.turnId !== undefined && last.turnId !== endEvent.turnId)) break;
    after = last.seq;
  }
  if (!context.json) await view.show(endEvent);
  // Returning the outcome removes it from the inbox. The turn has been shown, so this may fail.
  const signal = AbortSignal.timeout(RECEIPT_MS);
  await agent.wait({ turnId: endEvent.turnId, timeoutMs: 0, signal }).catch(() => {});
}

export function requestCancel(context: Notices, agent: AgentHandle, turnId: string): void {
  context.notify('Cancelling the turn. Press Ctrl-C again to exit without waiting.');
  agent.cancel(turnId).catch((error: unknown) => context.notify(errorText(error)));
}

/** Takes a promise, so that Ctrl-C also cancels a turn that is still being submitted. */
export async function followTurn(
  context: PrompterContext,
  starting: Promise<Turn>,
): Promise<number> {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    // A second signal has its default effect. If the turn fails to start, the await below throws.
    process.once(
      signal,
      () =>
        void starting.then(
          ({ agent, turnId }) => requestCancel(context, agent, turnId),
          () => {},
        ),
    );
  }
  const { agent, turnId, after } = await starting;
  const view = new TurnView(context, agent);
  const prompter = new ActionPrompter(context, agent, view);
  const children = new ChildApprovals(agent, prompter);
  if (agent.facts.setup?.state === 'running') await view.note("[running the worktree's setup]");
  // An action from an unprompted turn stays open under that turn's id, and blocks this turn.
  if (after > 0 && agent.facts.openActions > 0) await prompter.catchUp();
  for await (const event of agent.events({ after })) {
    const appliesToAnyTurn = ['stream_gap', 'action_updated', 'notice'].includes(event.type);
    if (event.turnId !== turnId && !appliesToAnyTurn) continue;
    const exitCode = exitCodeAfter(event);
    if (exitCode !== undefined) {
      await showTurnEnd(context, agent, view, event);
      view.promptLine.hide();
      return exitCode;
    }
    await view.show(event);
    children.onEvent(event);
    if (event.type === 'action_updated') await prompter.update(event.data);
    if (event.type !== 'stream_gap') continue;
    const { outcome } = await agent.wait({ turnId, timeoutMs: 0 });
    if (outcome.kind === 'settled') return exitCodeOfTurn(outcome);
    await prompter.catchUp();
  }
  throw new Error(`${nameOf(agent.facts)} was closed before the turn ended.`);
}
