// Puts an agent's open approvals to the person at the terminal, one at a time, and takes what is typed.
import { createInterface } from 'node:readline';
import type { AgentHandle } from '../../client/agent-handle.js';
import type { Action } from '../../protocol/agent.js';
import { isPlainObject } from '../../protocol/codec.js';
import { messageOf } from '../../protocol/errors.js';
import type { Context } from '../context.js';
import { printable, printableText } from '../printable.js';
import { nameOf, shortId } from '../resolve-session.js';
import { wholeInput } from './whole-input.js';
import { toolLine, type TurnView } from './turn-view.js';

export function hasPerson(context: Context): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true && !context.json;
}

function fieldsOf(input: string): [string, unknown][] {
  try {
    const parsed: unknown = JSON.parse(input);
    return isPlainObject(parsed) ? Object.entries(parsed) : [['input', parsed]];
  } catch {
    // It is cut short, or there is none.
    return [['input', input]];
  }
}

/** All of it, since the end of a command can matter most. */
export async function inputLines(
  agent: AgentHandle,
  { itemId, inputPreview }: Action,
): Promise<string> {
  const input = inputPreview.truncated
    ? await wholeInput(agent, itemId, inputPreview.text)
    : inputPreview.text;
  const lines = fieldsOf(input).map(([name, value]) =>
    typeof value === 'string'
      ? `${printable(name)}: ${printableText(value).replaceAll('\n', '\n  | ')}`
      : printable(`${name}: ${JSON.stringify(value)}`),
  );
  return lines.join('\n  ');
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
        if (this.#asked) void this.#explain(this.#asked);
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
    await this.view.note(await this.#question(next));
    this.#ask(next);
  }

  /** The action may be a child's. */
  async #askerOf({ sessionId }: Action): Promise<AgentHandle> {
    return sessionId === this.agent.id ? this.agent : this.context.agent(sessionId);
  }

  async #question(action: Action): Promise<string> {
    const agent = await this.#askerOf(action);
    const who = agent === this.agent ? 'The agent' : `Its child ${printable(agent.facts.title)}`;
    return `${who} asks to use ${toolLine(action)}\n  ${await inputLines(agent, action)}`;
  }

  #ask(action: Action): void {
    this.#asked = action;
    process.stderr.write('Allow it? [y/n] ');
  }

  async #explain(action: Action): Promise<void> {
    const name = `${nameOf(this.agent.facts)} ${shortId(action.actionId)}`;
    this.context.say(
      `${await this.#question(action)}\n` +
        `Answer with "holdfast agent approve ${name}" or "holdfast agent deny ${name}".`,
    );
  }

  #answer(action: Action, line: string): void {
    if (!/^(?:y|yes|n|no)$/i.test(line)) return this.#ask(action);
    this.#asked = undefined;
    this.#open.delete(action.actionId);
    this.#askerOf(action)
      .then((agent) => agent.respond(action.actionId, /^y/i.test(line) ? 'allow' : 'deny'))
      .catch((error: unknown) => this.context.say(messageOf(error)));
  }
}
