// `holdfast agent attach`: follows an agent, and on a terminal talks with it.
import type { AgentHandle } from '../../../client/agent-handle.js';
import { messageOf } from '../../../protocol/errors.js';
import { rejectFollowingSelf } from '../../io/feedback-loop.js';
import { nameOf } from '../../resolve-session.js';
import { ActionPrompter, isInteractive } from '../../conversation/action-prompter.js';
import { ChildApprovals } from '../../conversation/child-approvals.js';
import {
  requestCancel,
  showTurnEnd,
  exitCodeAfter,
  exitCodeOfTurn,
  TURN_EXIT_CODES,
} from '../../conversation/follow-turn.js';
import { TurnView } from '../../conversation/turn-view.js';
import type { CliCommand } from '../shared/command.js';
import type { Context } from '../shared/context.js';

/** For so long after a turn's end, the supervisor takes text for the rest of its answer. */
const LATE_TEXT_MS = 1000;

/** Shows the newest page of the transcript, and gives the `seq` to go on from. */
async function showEarlier(agent: AgentHandle, view: TurnView): Promise<number> {
  const { events, lastEventId, olderCursor } = await agent.call('agent.transcript', {});
  if (olderCursor)
    await view.note(`["holdfast agent export ${nameOf(agent.facts)}" has what came before]`);
  for (const event of events) await view.show(event);
  return lastEventId;
}

/** Takes each typed line as a prompt, until Ctrl-D. */
async function converse(
  context: Context,
  agent: AgentHandle,
  view: TurnView,
  asker: ActionPrompter,
  after: number,
): Promise<void> {
  const leaving = new AbortController();
  let [turnId, cancelled] = [agent.facts.activeTurnId, false];
  const invite = (): void => {
    // Without `prompts`, the person's own line is about to begin a turn.
    if (!turnId && !asker.busy && view.showPrompts) view.promptLine.show('> ');
  };
  asker.onIdle = invite;
  asker.onEnd = () => leaving.abort();
  asker.onLine = (line) => {
    if (line.trim() === '') return invite();
    if (/^\/[\w-]+(?:\s|$)/.test(line))
      context.notify(
        `That is sent as text. "holdfast agent command ${nameOf(agent.facts)} NAME" runs a slash command.`,
      );
    // The terminal has shown it already.
    view.showPrompts = false;
    agent.prompt(line).catch((error: unknown) => {
      view.showPrompts = true;
      context.notify(messageOf(error));
      invite();
    });
  };
  process.on('SIGINT', () => {
    if (turnId && !cancelled) requestCancel(context, agent, turnId);
    else leaving.abort();
    cancelled = true;
  });
  invite();
  try {
    for await (const event of agent.events({ after, signal: leaving.signal })) {
      const accepted = event.type === 'accepted';
      if (accepted || (event.type === 'agent_started' && event.data.unprompted)) {
        [turnId, cancelled] = [event.turnId, false];
        if (!asker.busy) view.promptLine.hide(accepted ? '\r' : '\n');
      }
      await view.show(event);
      if (accepted) view.showPrompts = true;
      if (event.type === 'action_updated') await asker.update(event.data);
      if (event.type === 'stream_gap') await asker.catchUp();
      if (exitCodeAfter(event) === undefined) continue;
      turnId = undefined;
      invite();
    }
    view.promptLine.hide();
    context.notify(`${nameOf(agent.facts)} is closed.`);
  } catch (error) {
    if (!leaving.signal.aborted) throw error;
    view.promptLine.hide();
    await view.endLine();
    context.notify(`Detached. ${nameOf(agent.facts)} goes on.`);
  }
}

export const agentAttach: CliCommand = {
  usage: 'agent attach <session>',
  summary: "show an agent's recent turns, and follow it",
  details:
    'On a terminal you answer its approvals and questions, and each line that you type is a prompt. Ctrl-C cancels a turn, and Ctrl-D leaves. ' +
    `Without a terminal it only watches, until the newest turn has ended. ${TURN_EXIT_CODES}`,
  examples: ['holdfast agent attach fix'],
  passesExitCode: true,
  async run(context, [target]) {
    const agent = await context.agent(target, {
      retryForever: true,
      human: isInteractive(context),
    });
    rejectFollowingSelf(agent.facts);
    const view = new TurnView(context, agent, true);
    const after = await showEarlier(agent, view);
    const { outcome, session } = await agent.wait({ timeoutMs: 0 });
    const asker = new ActionPrompter(context, agent, view);
    for (const action of outcome.actions ?? []) await asker.update(action);
    new ChildApprovals(agent, asker).start();
    if (isInteractive(context) && session.lifecycle === 'running')
      return converse(context, agent, view, asker, after);
    const isOver = (seq: number): boolean => outcome.kind === 'settled' && seq >= session.lastSeq;
    for await (const event of isOver(after) ? [] : agent.events({ after })) {
      const ends = event.turnId === outcome.turnId && exitCodeAfter(event) !== undefined;
      await (ends ? showTurnEnd(context, agent, view, event, LATE_TEXT_MS) : view.show(event));
      if (event.type === 'action_updated') await asker.update(event.data);
      if (ends || isOver(event.seq)) break;
    }
    await view.endLine();
    return exitCodeOfTurn((await agent.wait({ turnId: outcome.turnId, timeoutMs: 0 })).outcome);
  },
};
