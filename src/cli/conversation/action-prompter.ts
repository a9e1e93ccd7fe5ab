// Puts an agent's open approvals and questions to the person at the terminal, one at a time, and takes what is typed.
import { createInterface } from 'node:readline';
import type { AgentHandle } from '../../client/agent-handle.js';
import type { Action } from '../../protocol/agent.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { Context } from '../commands/shared/context.js';
import { printable } from '../io/printable.js';
import { nameOf } from '../resolve-session.js';
import { describeAction, detailsOf, headlineOf } from './action-details.js';
import { dialogueFor, type Dialogue, type ActionResponse } from './dialogue.js';
import { block, paintFor } from './styles.js';
import { toolLine, type TurnView } from './turn-view.js';

export function isInteractive(context: Context): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true && !context.json;
}

interface Asking {
  action: Action;
  /** Absent until the action has been shown, and once it is answered. */
  dialogue?: Dialogue;
  /** The person's answer is on its way. */
  answered?: boolean;
}

function choicesOf({ options, rules }: Action): string {
  return JSON.stringify([options, rules]);
}

/** Why the person is no longer being asked what they were. */
function changeIn({ state, optionId, decidedBy }: Action): string {
  if (state === 'requested') return 'the rules have changed';
  if (state !== 'decided') return state;
  if (!optionId) return 'answered elsewhere';
  return `${decidedBy ? 'answered elsewhere' : 'decided by the new mode or rules'}: ${optionId}`;
}

export class ActionPrompter {
  /** Hears a line that answers no question. */
  onLine: (line: string) => void = () => {};
  /** Nothing is left to ask. */
  onIdle: () => void = () => {};
  onEnd: () => void = () => {};
  readonly #open = new Map<string, Action>();
  #asking?: Asking;
  #listening: boolean;

  constructor(
    private readonly context: Context,
    private readonly agent: AgentHandle,
    private readonly view: TurnView,
  ) {
    this.#listening = isInteractive(context);
    if (!this.#listening) return;
    // It reads all the time, so that what was typed before a question can't answer it.
    createInterface({ input: process.stdin, terminal: false })
      .on('line', (line) => {
        view.promptLine.entered();
        if (this.#asking?.dialogue) this.#advance(this.#asking, line.trim());
        else this.onLine(line);
      })
      .on('close', () => {
        this.#listening = false;
        view.promptLine.hide();
        for (const action of this.#open.values()) this.#report(this.#explain(action));
        this.onEnd();
      });
  }

  get busy(): boolean {
    return this.#asking !== undefined;
  }

  async update(action: Action): Promise<void> {
    const { actionId, state } = action;
    const before = this.#open.get(actionId);
    if (state === 'requested') this.#open.set(actionId, action);
    else this.#open.delete(actionId);
    if (!this.#listening)
      return state === 'requested' && !before ? this.#explain(action) : undefined;
    const asking = this.#asking;
    if (asking?.action.actionId === actionId) {
      if (state === 'requested' && choicesOf(action) === choicesOf(asking.action)) return;
      this.#asking = undefined;
      this.view.promptLine.hide();
      if (!asking.answered) await this.view.note(`[${changeIn(action)}]`);
    }
    await this.#askNext();
  }

  /** Asks about the agent's own open actions, whose events may have been missed. */
  async catchUp(): Promise<void> {
    const { actions } = await this.agent.call('agent.actions', {});
    await this.reconcile(actions, (sessionId) => sessionId === this.agent.id);
  }

  /** Makes these the open actions of the sessions for which `covers` holds. */
  async reconcile(actions: Action[], covers: (sessionId: string) => boolean): Promise<void> {
    for (const known of [...this.#open.values()]) {
      if (covers(known.sessionId) && !actions.some(({ actionId }) => actionId === known.actionId))
        await this.update({ ...known, state: 'decided' });
    }
    for (const action of actions) if (covers(action.sessionId)) await this.update(action);
  }

  #report(work: Promise<void>): void {
    work.catch((error: unknown) => this.context.notify(messageOf(error)));
  }

  /** The action may be a child's. */
  async #sourceOf({ sessionId }: Action): Promise<{ agent: AgentHandle; who: string }> {
    if (sessionId === this.agent.id) return { agent: this.agent, who: 'The agent' };
    const agent = await this.context.agent(sessionId);
    return { agent, who: `Its child ${printable(agent.facts.title)}` };
  }

  async #explain(action: Action): Promise<void> {
    const { agent, who } = await this.#sourceOf(action);
    const details = await detailsOf(agent, action, paintFor(process.stderr));
    await this.view.note(describeAction(who, action, details, nameOf(this.agent.facts)));
  }

  async #askNext(): Promise<void> {
    if (this.#asking || !this.#listening) return;
    const [action] = this.#open.values();
    if (!action) return this.onIdle();
    const asking: Asking = (this.#asking = { action });
    this.view.promptLine.hide();
    const { agent, who } = await this.#sourceOf(action);
    const { lines, incomplete } = await detailsOf(agent, action, paintFor(process.stderr));
    if (this.#asking === asking) await this.view.note(block(`${who} ${headlineOf(action)}`, lines));
    if (this.#asking !== asking) return;
    asking.dialogue = dialogueFor(action, incomplete);
    this.#advance(asking, '');
  }

  #advance(asking: Asking, line: string): void {
    const step = asking.dialogue?.next(line);
    if (!step) return;
    if (step.done) {
      [asking.dialogue, asking.answered] = [undefined, true];
      return this.#report(this.#send(asking, step.value));
    }
    process.stderr.write(step.value.above.map((each) => `${each}\n`).join(''));
    this.view.promptLine.show(step.value.text, `[still open: ${toolLine(asking.action)}]`);
  }

  /** The action stays the one being asked until it is heard to be settled. */
  async #send(asking: Asking, { optionId, ...said }: ActionResponse): Promise<void> {
    const { action } = asking;
    const { actionId } = action;
    try {
      // The rules that are added must be those that were shown.
      const policyRevision =
        optionId === 'always' ? this.#open.get(actionId)?.policyRevision : undefined;
      const { agent } = await this.#sourceOf(action);
      await agent.respond(actionId, optionId, { ...said, policyRevision });
    } catch (error) {
      this.context.notify(messageOf(error));
      if (this.#asking !== asking) return;
      if (codeOf(error) === 'already_settled') this.#open.delete(actionId);
      // As when an answer is outside the form's bounds, which only the supervisor knows.
      this.#asking = undefined;
      await this.#askNext();
    }
  }
}
