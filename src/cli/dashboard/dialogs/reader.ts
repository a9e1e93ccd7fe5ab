// Fills the window with a session that can't be attached to: an agent's conversation, with a line for
// prompts, or the output of a program that has finished or has no terminal.
import { isFinished } from '../../../protocol/lifecycle.js';
import type { AgentFacts, SessionFacts } from '../../../protocol/session.js';
import type { Key } from '../../../vt/input/key-decoder.js';
import { toolLine } from '../../conversation/turn-view.js';
import { printable } from '../../io/printable.js';
import { fitEnd } from '../../io/text-width.js';
import { LineEditor } from '../line-editor.js';
import { Preview } from '../preview.js';
import { labelOf, stateTextOf } from '../session-table.js';
import type { KeyHint } from '../view/frame.js';
import { answer, questionOf } from './answer.js';
import { wholeText, type Dialog, type Host, type Room } from './dialog.js';

/** Rows of scrollback, or events. */
const DEPTH = 1000;

/** Returns a line that says what the session is asking, if the output itself does not. */
export function askingLine(host: Host, sessionId: string, width: number): string[] {
  const { action, kind, detail } = host.list.itemsOf(sessionId)[0] ?? {};
  const asked = action?.questions?.[0]?.text;
  const text = action
    ? asked
      ? printable(asked)
      : toolLine(action)
    : kind === 'notification' && detail && printable(detail);
  return text ? [host.paint('yellow', fitEnd(`\u25cf ${text}`, width))] : [];
}

/** A turn that fails or is cancelled leaves its follow-ups waiting. */
function isPaused({ activeTurnId, queuedFollowUps }: AgentFacts): boolean {
  return !activeTurnId && Boolean(queuedFollowUps);
}

export class Reader implements Dialog {
  readonly fullScreen = true;
  readonly #preview: Preview;
  readonly #editor = new LineEditor('', { multiline: true });
  /** How many rows the view is above the end. */
  #back = 0;
  #page = 1;
  /** While the view is scrolled back, it shows these rows, so that new output does not move it. */
  #frozen?: { width: number; rows: string[] };

  constructor(
    private readonly host: Host,
    private readonly opened: SessionFacts,
  ) {
    this.#preview = new Preview(host, opened, { depth: DEPTH });
  }

  get #facts(): SessionFacts {
    return this.host.list.sessions.get(this.opened.sessionId) ?? this.opened;
  }

  /** The agent, if it could be prompted when it was opened. Text must never turn into commands. */
  get #agent(): AgentFacts | undefined {
    const facts = this.#facts;
    return facts.kind === 'agent' && this.host.may.operate && !isFinished(this.opened.lifecycle)
      ? facts
      : undefined;
  }

  onClose(): void {
    this.#preview.stop();
    this.host.markSeen(this.opened.sessionId);
  }

  onKey(key: Key): void {
    const { name } = key;
    const agent = this.#agent;
    const letters = { k: 1, j: -1, b: this.#page, space: -this.#page, g: Infinity, G: -Infinity };
    const moves: Partial<Record<string, number>> = {
      up: 1,
      down: -1,
      pageup: this.#page,
      pagedown: -this.#page,
      ...(!agent && letters),
    };
    const by = moves[name];
    if (by) this.#back = Math.max(0, Math.min(this.#back + by, Number.MAX_SAFE_INTEGER));
    else if (name === 'tab') answer(this.host, this.#facts);
    else if (name === 'ctrl+c' && agent?.activeTurnId) this.#cancel(agent.activeTurnId);
    else if (name === 'escape' || name === 'ctrl+c' || (name === 'q' && !agent)) this.host.pop();
    else if (agent && name === 'enter') this.#prompt(agent, wholeText(this.#editor));
    else if (agent) this.#editor.onKey(key);
  }

  draw({ width, height }: Room): ReturnType<Dialog['draw']> {
    const { host } = this;
    const [facts, agent] = [this.#facts, this.#agent];
    const { sessionId } = facts;
    const field = agent
      ? [host.paint('dim', '\u2500'.repeat(width)), `> ${this.#editor.draw(width - 2)}`]
      : [];
    const foot = [...askingLine(host, sessionId, width), ...field].slice(-height);
    const rows = this.#rows(width, height - foot.length);
    const blank = Array<string>(height - foot.length - rows.length).fill('');
    const keys: (KeyHint | undefined)[] = [
      questionOf(host, sessionId) && ['Tab', 'answer'],
      agent && [
        'Enter',
        agent.activeTurnId
          ? 'queue'
          : isPaused(agent) && !this.#editor.text
            ? 'resume the queue'
            : 'send',
      ],
      agent?.activeTurnId ? ['Ctrl-C', 'cancel the turn'] : undefined,
      ['PgUp', 'scroll'],
      ['Esc', 'back'],
    ];
    const queued = agent?.queuedFollowUps ? `, ${agent.queuedFollowUps} queued` : '';
    return {
      title: labelOf(facts),
      subtitle: stateTextOf({ facts, item: host.list.itemsOf(sessionId)[0] }) + queued,
      note: this.#back > 0 ? `${this.#back} rows back` : undefined,
      lines: [...rows, ...blank, ...foot],
      keys: keys.filter((hint) => hint !== undefined),
    };
  }

  #rows(width: number, count: number): string[] {
    const { rows } = this.#preview;
    this.#page = Math.max(1, count - 1);
    if (this.#back === 0) this.#frozen = undefined;
    if (!rows || count === 0) return [];
    if (this.#back === 0) return rows(width, count);
    if (this.#frozen?.width !== width) this.#frozen = { width, rows: rows(width, Infinity) };
    const all = this.#frozen.rows;
    this.#back = Math.min(this.#back, Math.max(0, all.length - count));
    const end = all.length - this.#back;
    return all.slice(Math.max(0, end - count), end);
  }

  #prompt(agent: AgentFacts, text: string): void {
    const { client, list } = this.host;
    const { sessionId, activeTurnId } = agent;
    if (text.trim() === '' && !isPaused(agent)) return;
    const send = (): Promise<{ session: AgentFacts }> => {
      if (text.trim() === '') return client.call('agent.queue', { sessionId, action: 'resume' });
      if (activeTurnId) return client.call('agent.queue', { sessionId, action: 'submit', text });
      return client.call('agent.prompt', { sessionId, text });
    };
    [this.#editor.text, this.#back] = ['', 0];
    this.host.run('Sending', async () => {
      try {
        list.note((await send()).session);
        return '';
      } catch (error) {
        if (this.#editor.text === '') this.#editor.text = text;
        throw error;
      }
    });
  }

  #cancel(turnId: string): void {
    this.host.run('Cancelling the turn', async () => {
      await this.host.client.call('agent.cancel', { sessionId: this.opened.sessionId, turnId });
      return '';
    });
  }
}
