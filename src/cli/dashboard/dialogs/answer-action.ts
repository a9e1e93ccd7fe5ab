// Shows an agent's approval request, plan or question in full, and sends the answer. The dialog stays
// on the action that it was opened for, and an answer names the revision that the user saw.
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { Action } from '../../../protocol/agent.js';
import type { Key } from '../../../vt/input/key-decoder.js';
import {
  describeRules,
  detailsOf,
  hasOption,
  headlineOf,
  type RenderedDetails,
} from '../../conversation/action-details.js';
import { dialogueFor, type ActionResponse, type Dialogue } from '../../conversation/dialogue.js';
import { printable } from '../../io/printable.js';
import { LineEditor } from '../line-editor.js';
import { wrap } from '../styled-text.js';
import type { KeyHint } from '../view/frame.js';
import {
  isCancel,
  ReadingTime,
  Scroller,
  wholeText,
  type Dialog,
  type Host,
  type Room,
} from './dialog.js';

const DONE = { allow: 'Allowed', always: 'Always allowed', deny: 'Denied' };

const WITHDRAWN = 'This was answered elsewhere, or has been withdrawn.';
const CHANGED = 'This has changed since you opened it. Go back and open it again.';

function revisionOf({ inputRevision, policyRevision, options, rules }: Action): string {
  return JSON.stringify([inputRevision, policyRevision, options, rules]);
}

export async function openAction(
  host: Host,
  label: string,
  { sessionId, actionId }: Action,
  signal: AbortSignal,
): Promise<void> {
  const agent = await host.client.agent(sessionId, { signal });
  const after = agent.facts.lastSeq;
  const { actions } = await agent.call('agent.actions', {}, { signal });
  const action = actions.find((each) => each.actionId === actionId);
  if (!action) throw new Error(WITHDRAWN);
  const dialog = new ActionDialog(host, label, action, await detailsOf(agent, action, host.paint));
  if (signal.aborted) return;
  // If the events can't be followed, the supervisor still refuses an answer to an old revision.
  dialog.watch(agent, after).catch(() => {});
  host.push(dialog);
}

class ActionDialog implements Dialog {
  readonly #scroller = new Scroller();
  readonly #reading: ReadingTime;
  readonly #editor = new LineEditor();
  readonly #lines: string[];
  #wrapped?: { width: number; rows: string[] };
  /** For an action with questions. */
  #dialogue?: Dialogue;
  /** Set while the user is typing. */
  #prompt?: string;
  /** Why what is shown can no longer be answered. */
  #withdrawal?: string;
  readonly #closed = new AbortController();

  constructor(
    private readonly host: Host,
    private readonly label: string,
    private readonly action: Action,
    private readonly details: RenderedDetails,
  ) {
    this.#reading = new ReadingTime(host.redraw);
    const { paint } = host;
    this.#lines = [...details.lines];
    if (details.incomplete)
      this.#lines.push(
        '',
        paint('yellow', 'Not all of it can be shown, so it can only be denied.'),
      );
    else if (hasOption(action, 'always'))
      this.#lines.push(
        '',
        paint('dim', `Always allowing it adds ${describeRules(action)} to this session.`),
      );
    if (host.may.answer && action.questions?.length && this.#offers('allow'))
      this.#startQuestions();
  }

  async watch(agent: AgentHandle, after: number): Promise<void> {
    for await (const { type, data } of agent.events({ after, signal: this.#closed.signal })) {
      if (type !== 'action_updated' || data.actionId !== this.action.actionId) continue;
      const same = revisionOf(data) === revisionOf(this.action);
      this.#withdrawal = data.state !== 'requested' ? WITHDRAWN : same ? undefined : CHANGED;
      this.host.redraw();
    }
  }

  onClose(): void {
    this.#closed.abort();
  }

  onKey(key: Key): void {
    if (isCancel(key)) return this.host.pop();
    const typing = this.#prompt !== undefined;
    if (this.#scroller.onKey(key, !typing)) return;
    if (typing && key.name !== 'enter') return void this.#editor.onKey(key);
    if (key.name === 'q') return this.host.pop();
    if (!this.host.may.answer || this.#withdrawal || !this.#reading.over) return;
    if (typing) return this.#enter(wholeText(this.#editor).trim());
    if (key.name === 'n') return this.#respond({ optionId: 'deny' });
    if (key.name === 'm') this.#prompt = 'Deny, and tell the agent: ';
    const optionId = key.name === 'y' ? 'allow' : key.name === 'A' ? 'always' : undefined;
    if (optionId && this.#offers(optionId) && this.#scroller.reachedEnd)
      this.#respond({ optionId });
  }

  draw({ width, height }: Room): ReturnType<Dialog['draw']> {
    if (this.#wrapped?.width !== width)
      this.#wrapped = { width, rows: this.#lines.flatMap((line) => wrap(line, width)) };
    const withdrawal = this.#withdrawal;
    const foot = withdrawal
      ? wrap(this.host.paint('red', withdrawal), width)
      : this.#prompt === undefined
        ? []
        : [
            ...wrap(this.host.paint('bold', this.#prompt), width),
            `> ${this.#editor.draw(width - 2)}`,
          ];
    const kept = foot.slice(-Math.max(1, height - 1));
    const { lines, note } = this.#scroller.draw(this.#wrapped.rows, height - kept.length);
    const title = `${this.label} ${headlineOf(this.action)}`;
    const live = this.#reading.onDraw() && !withdrawal && this.host.may.answer;
    const keys: KeyHint[] = [...(live ? this.#keys() : []), ['Esc', 'back']];
    return {
      title,
      note,
      colour: withdrawal ? 'gray' : 'yellow',
      lines: [...lines, ...kept],
      keys,
    };
  }

  #keys(): KeyHint[] {
    if (this.#prompt !== undefined) return [['Enter', 'send']];
    const read = this.#scroller.reachedEnd;
    const hints: (KeyHint | false)[] = [
      !read && ['Space', 'read to the end to allow it'],
      read && this.#offers('allow') && ['y', 'allow'],
      ['n', 'deny'],
      read && this.#offers('always') && ['A', 'always allow'],
      ['m', 'deny with a message'],
    ];
    return hints.filter((hint) => hint !== false);
  }

  #offers(optionId: string): boolean {
    return hasOption(this.action, optionId) && !this.details.incomplete;
  }

  #startQuestions(): void {
    this.#dialogue = dialogueFor(this.action, false);
    this.#enter('');
  }

  #enter(line: string): void {
    if (!this.#dialogue) return this.#respond({ optionId: 'deny', message: line || undefined });
    const step = this.#dialogue.next(line);
    if (step.done) return this.#respond(step.value);
    if (line) this.#lines.push(this.host.paint('dim', `> ${printable(line)}`));
    this.#lines.push(...step.value.above);
    [this.#prompt, this.#editor.text, this.#wrapped] = [step.value.text, '', undefined];
    this.#scroller.toEnd();
  }

  #respond(response: ActionResponse): void {
    const { host, label } = this;
    const { sessionId, actionId, inputRevision, policyRevision } = this.action;
    host.pop();
    host.run(`Answering ${label}`, async () => {
      const revisions = { inputRevision, policyRevision };
      await host.client.call('agent.respond', { sessionId, actionId, ...revisions, ...response });
      return response.answers ? `Answered ${label}.` : `${DONE[response.optionId]} for ${label}.`;
    });
  }
}
