// `holdfast agent attach`: follows an agent, and on a terminal talks with it.
import type { AgentHandle } from '../../../client/agent-handle.js';
import { messageOf } from '../../../protocol/errors.js';
import { refuseToFollowSelf } from '../../feedback.js';
import { nameOf } from '../../resolve-session.js';
import { Asker, hasPerson } from '../../turns/asker.js';
import { ChildApprovals } from '../../turns/child-approvals.js';
import {
  cancelSoon,
  showEnding,
  statusAfter,
  statusOfTurn,
  TURN_STATUSES,
} from '../../turns/follow-turn.js';
import { TurnView } from '../../turns/turn-view.js';
import type { CliCommand } from '../../command.js';
import type { Context } from '../../context.js';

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
  asker: Asker,
  after: number,
): Promise<void> {
  const leaving = new AbortController();
  let [turnId, cancelled] = [agent.facts.activeTurnId, false];
  const invite = (): void => {
    // Without `prompts`, the person's own line is about to begin a turn.
    if (!turnId && !asker.busy && view.prompts) view.promptLine.show('> ');
  };
  asker.onIdle = invite;
  asker.onEnd = () => leaving.abort();
  asker.onLine = (line) => {
    if (line.trim() === '') return invite();
    if (/^\/[\w-]+(?:\s|$)/.test(line))
      context.say(
        `That is sent as text. "holdfast agent command ${nameOf(agent.facts)} NAME" runs a slash command.`,
      );
    // The terminal has shown it already.
    view.prompts = false;
    agent.prompt(line).catch((error: unknown) => {
      view.prompts = true;
      context.say(messageOf(error));
      invite();
    });
  };
  process.on('SIGINT', () => {
    if (turnId && !cancelled) cancelSoon(context, agent, turnId);
    else leaving.abort();
    cancelled = true;
  });
  invite();
  try {
    for await (const event of agent.events({ after, signal: leaving.signal })) {
      const accepted = event.type === 'accepted';
      if (accepted || (event.type === 'agent_started' && event.data.unprompted)) {
        [turnId, cancelled] = [event.turnId, false];
        if (!asker.busy) view.promptLine.withdraw(accepted ? '\r' : '\n');
      }
      await view.show(event);
      if (accepted) view.prompts = true;
      if (event.type === 'action_updated') await asker.take(event.data);
      if (event.type === 'stream_gap') await asker.catchUp();
      if (statusAfter(event) === undefined) continue;
      turnId = undefined;
      invite();
    }
    view.promptLine.withdraw();
    context.say(`${nameOf(agent.facts)} is closed.`);
  } catch (error) {
    if (!leaving.signal.aborted) throw error;
    view.promptLine.withdraw();
    await view.endLine();
    context.say(`Detached. ${nameOf(agent.facts)} goes on.`);
  }
}

export const agentAttach: CliCommand = {
  usage: 'agent attach <session>',
  summary: "show an agent's recent turns, and follow it",
  details:
    'On a terminal you answer its approvals and questions, and each line that you type is a prompt. Ctrl-C cancels a turn, and Ctrl-D leaves. ' +
    `Without a terminal it only watches, until the newest turn has ended. ${TURN_STATUSES}`,
  examples: ['holdfast agent attach fix'],
  passesStatus: true,
  async run(context, [target]) {
    const agent = await context.agent(target, { patient: true, human: hasPerson(context) });
    refuseToFollowSelf(agent.facts);
    const view = new TurnView(context, agent, true);
    const after = await showEarlier(agent, view);
    const { outcome, session } = await agent.wait({ timeoutMs: 0 });
    const asker = new Asker(context, agent, view);
    for (const action of outcome.actions ?? []) await asker.take(action);
    new ChildApprovals(agent, asker).begin();
    if (hasPerson(context) && session.lifecycle === 'running')
      return converse(context, agent, view, asker, after);
    const isOver = (seq: number): boolean => outcome.kind === 'settled' && seq >= session.lastSeq;
    for await (const event of isOver(after) ? [] : agent.events({ after })) {
      const ends = event.turnId === outcome.turnId && statusAfter(event) !== undefined;
      await (ends ? showEnding(context, agent, view, event, LATE_TEXT_MS) : view.show(event));
      if (event.type === 'action_updated') await asker.take(event.data);
      if (ends || isOver(event.seq)) break;
    }
    await view.endLine();
    return statusOfTurn((await agent.wait({ turnId: outcome.turnId, timeoutMs: 0 })).outcome);
  },
};
