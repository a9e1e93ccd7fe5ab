// `holdfast agent attach`: follows an agent and, on a terminal, lets the user talk to it.
import type { AgentHandle } from '../../../client/agent-handle.js';
import { ActionPrompter, isInteractive } from '../../conversation/action-prompter.js';
import { ChildApprovals } from '../../conversation/child-approvals.js';
import {
  exitCodeAfter,
  exitCodeOfTurn,
  requestCancel,
  showTurnEnd,
  TURN_EXIT_CODES,
} from '../../conversation/follow-turn.js';
import { TurnView } from '../../conversation/turn-view.js';
import { errorText } from '../../io/error-text.js';
import { rejectFollowingSelf } from '../../io/feedback-loop.js';
import { nameOf } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';

/** For this long after a turn ends, the supervisor still accepts text as part of its answer. */
const LATE_TEXT_MS = 1000;

/** Shows the latest page of the transcript. Returns the `seq` to continue from. */
async function showHistory(agent: AgentHandle, view: TurnView): Promise<number> {
  const { events, lastEventId, olderCursor } = await agent.call('agent.transcript', {});
  if (olderCursor)
    await view.note(`[for earlier turns: holdfast agent export ${nameOf(agent.facts)}]`);
  for (const event of events) await view.show(event);
  return lastEventId;
}

/** Sends each typed line as a prompt, until Ctrl-D. */
async function converse(
  context: Context,
  agent: AgentHandle,
  view: TurnView,
  prompter: ActionPrompter,
  after: number,
): Promise<void> {
  const detach = new AbortController();
  let [turnId, cancelled] = [agent.facts.activeTurnId, false];
  const showPrompt = (): void => {
    // `showPrompts` is off while the user's own line is about to start a turn.
    if (!turnId && !prompter.busy && view.showPrompts) view.promptLine.show('> ');
  };
  prompter.onIdle = showPrompt;
  prompter.onEnd = () => detach.abort();
  prompter.onLine = (line) => {
    if (line.trim() === '') return showPrompt();
    if (/^\/[\w-]+(?:\s|$)/.test(line))
      context.notify(
        `That line is sent as plain text. To run a slash command, use "holdfast agent command ${nameOf(agent.facts)} NAME".`,
      );
    // The terminal has already echoed this prompt.
    view.showPrompts = false;
    agent.prompt(line).catch((error: unknown) => {
      view.showPrompts = true;
      context.notify(errorText(error));
      showPrompt();
    });
  };
  process.on('SIGINT', () => {
    if (turnId && !cancelled) requestCancel(context, agent, turnId);
    else detach.abort();
    cancelled = true;
  });
  showPrompt();
  try {
    for await (const event of agent.events({ after, signal: detach.signal })) {
      const accepted = event.type === 'accepted';
      if (accepted || (event.type === 'agent_started' && event.data.unprompted)) {
        [turnId, cancelled] = [event.turnId, false];
        if (!prompter.busy) view.promptLine.hide(accepted ? '\r' : '\n');
      }
      await view.show(event);
      if (accepted) view.showPrompts = true;
      if (event.type === 'action_updated') await prompter.update(event.data);
      if (event.type === 'stream_gap') await prompter.catchUp();
      if (exitCodeAfter(event) === undefined) continue;
      turnId = undefined;
      showPrompt();
    }
    view.promptLine.hide();
    context.notify(`${nameOf(agent.facts)} is closed.`);
  } catch (error) {
    if (!detach.signal.aborted) throw error;
    view.promptLine.hide();
    await view.endLine();
    context.notify(`Detached. ${nameOf(agent.facts)} keeps running.`);
  }
}

export const agentAttach: CliCommand = {
  usage: 'agent attach <session>',
  summary: "show an agent's recent turns and follow it",
  details: `On a terminal, each line that you type is a prompt, and you answer the agent's requests. Ctrl-C cancels the turn; Ctrl-D detaches. Without a terminal, only watches until the latest turn ends.\n\n${TURN_EXIT_CODES}`,
  examples: ['holdfast agent attach fix'],
  passesExitCode: true,
  async run(context, [target]) {
    const agent = await context.agent(target, {
      retryForever: true,
      human: isInteractive(context),
    });
    rejectFollowingSelf(agent.facts);
    const view = new TurnView(context, agent, true);
    const after = await showHistory(agent, view);
    const { outcome, session } = await agent.wait({ timeoutMs: 0 });
    const prompter = new ActionPrompter(context, agent, view);
    for (const action of outcome.actions ?? []) await prompter.update(action);
    new ChildApprovals(agent, prompter).start();
    if (isInteractive(context) && session.lifecycle === 'running')
      return converse(context, agent, view, prompter, after);
    // With no user to talk to, follow only until the latest turn has ended.
    const isOver = (seq: number): boolean => outcome.kind === 'settled' && seq >= session.lastSeq;
    for await (const event of isOver(after) ? [] : agent.events({ after })) {
      const ends = event.turnId === outcome.turnId && exitCodeAfter(event) !== undefined;
      await (ends ? showTurnEnd(context, agent, view, event, LATE_TEXT_MS) : view.show(event));
      if (event.type === 'action_updated') await prompter.update(event.data);
      if (ends || isOver(event.seq)) break;
    }
    await view.endLine();
    return exitCodeOfTurn((await agent.wait({ turnId: outcome.turnId, timeoutMs: 0 })).outcome);
  },
};
