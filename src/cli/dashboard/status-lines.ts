// The lines above the dashboard's keys: outages, work in progress, and the last message.
import { errorText } from '../io/error-text.js';
import { printable } from '../io/printable.js';
import type { SessionList } from './session-list.js';
import { wrap } from './styled-text.js';
import type { Frame } from './view/frame.js';

type Status = Frame['statuses'][number];

const MESSAGE_MS = 5000;
/** Quicker work shows only its result, so that the layout does not jump. */
const SLOW_MS = 300;

export class StatusLines {
  #message?: Status;
  #timer?: NodeJS.Timeout;
  readonly #slowWork = new Set<{ label: string }>();

  constructor(private readonly redraw: () => void) {}

  /** An error stays until the next key. */
  say(text: string, colour?: 'red'): void {
    clearTimeout(this.#timer);
    this.#message = text ? { text, colour } : undefined;
    if (text && !colour) this.#timer = setTimeout(() => this.say(''), MESSAGE_MS);
    this.redraw();
  }

  fail(error: unknown): void {
    // A dialog has fields, not options.
    this.say(errorText(error).replace(' Check --cwd.', ''), 'red');
  }

  /** Shows the label if the work is slow, and its error if it fails. */
  async during(label: string, work: () => Promise<unknown>): Promise<void> {
    const entry = { label };
    const slow = setTimeout(() => {
      this.#slowWork.add(entry);
      this.redraw();
    }, SLOW_MS);
    try {
      await work();
    } catch (error) {
      this.fail(error);
    }
    clearTimeout(slow);
    this.#slowWork.delete(entry);
    this.redraw();
  }

  /** The most important comes last. */
  lines(
    { outage, problem, nodes }: SessionList,
    cause: string | undefined,
    width: number,
  ): Status[] {
    const silent = nodes.filter(({ state, silent }) => silent || state === 'unreachable');
    const labels = [...this.#slowWork].map(({ label }) => `${label}\u2026`);
    const trouble = outage
      ? `Reconnecting; this view may be out of date. ${cause ?? ''}`
      : problem !== undefined
        ? errorText(problem)
        : silent.length > 0 && `Not responding: ${silent.map(({ node }) => node).join(', ')}`;
    const message = this.#message;
    return [
      ...(labels.length > 0 ? [{ text: labels.join(' '), colour: 'gray' } as const] : []),
      ...(trouble ? [{ text: printable(trouble), colour: 'red' } as const] : []),
      ...(message
        ? wrap(printable(message.text.replaceAll('\n', ' ')), width)
            .slice(0, 3)
            .map((text) => ({ ...message, text }))
        : []),
    ];
  }
}
