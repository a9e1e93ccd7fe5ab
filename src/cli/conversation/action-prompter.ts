// Prompts the user for an agent's open actions, one at a time, and sends the responses. Without a
// terminal, prints the commands that answer each action instead.
import { createInterface } from 'node:readline';
import type { AgentHandle } from '../../client/agent-handle.js';
import type { Action } from '../../protocol/agent.js';
import { codeOf } from '../../protocol/errors.js';
import { errorText } from '../io/error-text.js';
import type { Output } from '../io/output.js';
import { printable } from '../io/printable.js';
import { nameOf } from '../resolve-session.js';
import { describeAction, detailsOf, headlineOf } from './action-details.js';
import { dialogueFor, type ActionResponse, type Dialogue } from './dialogue.js';
import { block, paintFor } from './styles.js';
import { toolLine, type TurnView } from './turn-view.js';

export interface PrompterContext extends Output {
  /** Looks up a child agent, whose actions the user answers too. */
  agent(sessionId: string): Promise<AgentHandle>;
}

export function isInteractive({ json }: Pick<Output, 'json'>): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true && !json;
}

interface ActivePrompt {
  action: Action;
  /** Absent until the action has been shown, and once it is answered. */
  dialogue?: Dialogue;
  /** The user's response is being sent. */
  answered?: boolean;
}

function choicesOf({ options, rules }: Action): string {
  return JSON.stringify([options, rules]);
}

/** Explains why a prompt was withdrawn. */
function describeChange({ state, optionId, decidedBy }: Action): string {
  if (state === 'requested') return 'the rules have changed';
  if (state !== 'decided') return state;
  if (!optionId) return 'answered elsewhere';
  return `${decidedBy ? 'answered elsewhere' : 'decided by the new mode or rules'}: ${optionId}`;
}

export class ActionPrompter {
  /** Called with each typed line that is not an answer to a prompt. */
  onLine: (line: string) => void = () => {};
  /** Called when no open action is left. */
  onIdle: () => void = () => {};
  /** Called when stdin ends. */
  onEnd: () => void = () => {};
  readonly #open = new Map<string, Action>();
  #active?: ActivePrompt;
  #listening: boolean;

  constructor(
    private readonly context: PrompterContext,
    private readonly agent: AgentHandle,
    private readonly view: Pick<TurnView, 'note' | 'promptLine'>,
    /** Set `namesAgents` if the actions of other agents than `agent` and its children are shown. */
    private readonly options: { namesAgents?: boolean } = {},
  ) {
    this.#listening = isInteractive(context);
    if (!this.#listening) return;
    // Read continuously, so that a line typed before a prompt appears cannot answer it.
    createInterface({ input: process.stdin, terminal: false })
      .on('line', (line) => {
        view.promptLine.entered();
        if (this.#active?.dialogue) this.#advance(this.#active, line.trim());
        else this.onLine(line);
      })
      .on('close', () => {
        this.#listening = false;
        view.promptLine.hide();
        for (const action of this.#open.values())
          this.#reportFailure(this.#printInstructions(action));
        this.onEnd();
      });
  }

  get busy(): boolean {
    return this.#active !== undefined;
  }

  /** Call with each new or changed action. */
  async update(action: Action): Promise<void> {
    const { actionId, state } = action;
    const before = this.#open.get(actionId);
    if (state === 'requested') this.#open.set(actionId, action);
    else this.#open.delete(actionId);
    if (!this.#listening)
      return state === 'requested' && !before ? this.#printInstructions(action) : undefined;
    const active = this.#active;
    if (active?.action.actionId === actionId) {
      if (state === 'requested' && choicesOf(action) === choicesOf(active.action)) return;
      this.#active = undefined;
      this.view.promptLine.hide();
      if (!active.answered) await this.view.note(`[${describeChange(action)}]`);
    }
    await this.#askNext();
  }

  /** Fetches the agent's open actions, in case their events were missed. */
  async catchUp(): Promise<void> {
    const { actions } = await this.agent.call('agent.actions', {});
    await this.reconcile(actions, (sessionId) => sessionId === this.agent.id);
  }

  /** Replaces the open actions of the sessions that `covers` selects. */
  async reconcile(actions: Action[], covers: (sessionId: string) => boolean): Promise<void> {
    for (const known of [...this.#open.values()]) {
      if (covers(known.sessionId) && !actions.some(({ actionId }) => actionId === known.actionId))
        await this.update({ ...known, state: 'decided' });
    }
    for (const action of actions) if (covers(action.sessionId)) await this.update(action);
  }

  #reportFailure(work: Promise<void>): void {
    work.catch((error: unknown) => this.context.notify(errorText(error)));
  }

  /** The action may belong to a child agent. */
  async #sourceOf({ sessionId }: Action): Promise<{ agent: AgentHandle; subject: string }> {
    const agent = sessionId === this.agent.id ? this.agent : await this.context.agent(sessionId);
    if (this.options.namesAgents) return { agent, subject: nameOf(agent.facts) };
    const subject =
      agent === this.agent ? 'The agent' : `Its child ${printable(agent.facts.title)}`;
    return { agent, subject };
  }

  async #printInstructions(action: Action): Promise<void> {
    const { agent, subject } = await this.#sourceOf(action);
    const details = await detailsOf(agent, action, paintFor(process.stderr));
    const { facts } = this.options.namesAgents ? agent : this.agent;
    await this.view.note(describeAction(subject, action, details, nameOf(facts)));
  }

  async #askNext(): Promise<void> {
    if (this.#active || !this.#listening) return;
    const [action] = this.#open.values();
    if (!action) return this.onIdle();
    const active: ActivePrompt = (this.#active = { action });
    this.view.promptLine.hide();
    const { agent, subject } = await this.#sourceOf(action);
    const { lines, incomplete } = await detailsOf(agent, action, paintFor(process.stderr));
    if (this.#active === active)
      await this.view.note(block(`${subject} ${headlineOf(action)}`, lines));
    if (this.#active !== active) return;
    active.dialogue = dialogueFor(action, incomplete);
    this.#advance(active, '');
  }

  #advance(active: ActivePrompt, line: string): void {
    const step = active.dialogue?.next(line);
    if (!step) return;
    if (step.done) {
      [active.dialogue, active.answered] = [undefined, true];
      return this.#reportFailure(this.#send(active, step.value));
    }
    process.stderr.write(step.value.above.map((each) => `${each}\n`).join(''));
    this.view.promptLine.show(step.value.text, `[still open: ${toolLine(active.action)}]`);
  }

  /** The prompt stays active until an event reports that the action is settled. */
  async #send(active: ActivePrompt, { optionId, ...response }: ActionResponse): Promise<void> {
    const { action } = active;
    const { actionId } = action;
    try {
      // The revision ensures that the rules added are the ones that the user saw.
      const policyRevision =
        optionId === 'always' ? this.#open.get(actionId)?.policyRevision : undefined;
      const { agent } = await this.#sourceOf(action);
      await agent.respond(actionId, optionId, { ...response, policyRevision });
    } catch (error) {
      this.context.notify(errorText(error));
      if (this.#active !== active) return;
      if (codeOf(error) === 'already_settled') this.#open.delete(actionId);
      // Ask again: the answer may have broken a constraint that only the supervisor checks.
      this.#active = undefined;
      await this.#askNext();
    }
  }
}
