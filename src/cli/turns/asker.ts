// Puts an agent's open approvals to the person at the terminal, one at a time, and takes what is typed.
import { createInterface } from 'node:readline';
import type { AgentHandle } from '../../client/agent-handle.js';
import type { Action } from '../../protocol/agent.js';
import { messageOf } from '../../protocol/errors.js';
import type { Context } from '../context.js';
import { printable } from '../printable.js';
import { nameOf } from '../wait-options.js';
import { toolLine, type TurnView } from './turn-view.js';

export function hasPerson(context: Context): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true && !context.json;
}

export function inputLine({ inputPreview: { text, truncated, byteLength } }: Action): string {
  return printable(text) + (truncated ? `… (${byteLength} bytes in all)` : '');
}

export class Asker {
  /** Hears a line that answers no question. */
  onLine: (line: string) => void = () => {};
  onEnd: () => void = () => {};
  readonly #open = new Map<string, Action>();
  #asked?: Action;
  #listening: boolean;

  constructor(
    private readonly context: Context,
    private readonly agent: AgentHandle,
    private readonly view: TurnView,
  ) {
    this.#listening = hasPerson(context);
    if (!this.#listening) return;
    // It reads all the time, so that what was typed before a question can't answer it.
    createInterface({ input: process.stdin, terminal: false })
      .on('line', (line) =>
        this.#asked ? this.#answer(this.#asked, line.trim()) : this.onLine(line),
      )
      .on('close', () => {
        this.#listening = false;
        if (this.#asked) this.#explain(this.#asked);
        this.onEnd();
      });
  }

  async take(action: Action): Promise<void> {
    const { actionId, state } = action;
    const isNew = state === 'requested' && !this.#open.has(actionId);
    if (state === 'requested') this.#open.set(actionId, action);
    else this.#open.delete(actionId);
    if (isNew && !this.#listening) {
      await this.view.endLine();
      return this.#explain(action);
    }
    if (state !== 'requested' && this.#asked?.actionId === actionId) {
      this.#asked = undefined;
      await this.view.note(
        `\n[${action.optionId ? `answered elsewhere: ${action.optionId}` : state}]`,
      );
    }
    const [next] = this.#open.values();
    if (!next || this.#asked || !this.#listening) return;
    await this.view.note(`The agent asks to use ${toolLine(next)}\n  ${inputLine(next)}`);
    this.#ask(next);
  }

  #ask(action: Action): void {
    this.#asked = action;
    process.stderr.write('Allow it? [y/n] ');
  }

  #explain(action: Action): void {
    const name = nameOf(this.agent.facts);
    this.context.say(
      `The agent asks to use ${toolLine(action)}\n  ${inputLine(action)}\n` +
        `Answer with "holdfast agent approve ${name}" or "holdfast agent deny ${name}".`,
    );
  }

  #answer(action: Action, line: string): void {
    if (!/^(?:y|yes|n|no)$/i.test(line)) return this.#ask(action);
    this.#asked = undefined;
    this.#open.delete(action.actionId);
    this.agent
      .respond(action.actionId, /^y/i.test(line) ? 'allow' : 'deny')
      .catch((error: unknown) => this.context.say(messageOf(error)));
  }
}
