// Turns an agent's events into the lines of a conversation, and keeps the most recent ones.
import { describeContent, describeTodo } from '../../client/conversation-text.js';
import type { SessionEvent } from '../../protocol/session.js';
import { describeStop } from '../../protocol/stop-reasons.js';
import { linesOf, markdownLines, type Paint } from '../conversation/styles.js';
import { outcomeOf, toolLine } from '../conversation/turn-view.js';
import { printable } from '../io/printable.js';
import { wrap } from './styled-text.js';

const MAX_BLOCKS = 500;
/** A longer message keeps its end. */
const MAX_MESSAGE_LENGTH = 64 << 10;

interface Block {
  lines(): string[];
  /** The text so far, if this is a message of the agent's. */
  text?: string;
  wrapped?: { width: number; rows: string[] };
}

export class Transcript {
  /** By item, so that a later event can change a message or a tool call where it stands. */
  readonly #blocks = new Map<string, Block>();

  constructor(private readonly paint: Paint) {}

  add(event: SessionEvent): void {
    const { paint } = this;
    const note = (style: Parameters<Paint>[0], text: string): void =>
      this.#set(String(event.seq), {
        lines: () => linesOf(text).map((line) => paint(style, line)),
      });
    switch (event.type) {
      case 'accepted': {
        const lines = linesOf(event.data.prompt).map((line) => paint('bold', `> ${line}`));
        return this.#set(String(event.seq), { lines: () => ['', ...lines] });
      }
      case 'assistant_delta': {
        const { itemId, text: more } = event.data;
        const text = ((this.#blocks.get(itemId)?.text ?? '') + more).slice(-MAX_MESSAGE_LENGTH);
        return this.#set(itemId, { text, lines: () => markdownLines(text.trim(), paint) });
      }
      case 'tool_started':
      case 'tool_completed': {
        const outcome = event.type === 'tool_started' ? 'running' : outcomeOf(event.data);
        const line = `\u2022 ${toolLine(event.data)}${outcome ? ` (${outcome})` : ''}`;
        const failed = event.type === 'tool_completed' && event.data.failed;
        return this.#set(event.data.itemId, { lines: () => [paint(failed ? 'red' : 'dim', line)] });
      }
      case 'plan_updated': {
        const { itemId, markdown, todos = [] } = event.data;
        const list = todos.map((todo) => paint('cyan', printable(describeTodo(todo))));
        return this.#set(itemId, {
          lines: () => (markdown ? markdownLines(markdown, paint) : list),
        });
      }
      case 'assistant_content':
        return note('dim', `[${describeContent(event.data)}]`);
      case 'notice':
        return note(event.data.level === 'info' ? 'dim' : 'yellow', event.data.text);
      case 'completed': {
        const reason = describeStop(event.data.stopReason);
        return reason ? note('yellow', reason) : undefined;
      }
      case 'failed':
        return note('red', `The turn failed. ${event.data.message}`);
      case 'cancelled':
        return note('dim', 'The turn was cancelled.');
      case 'stream_gap':
        return note('dim', 'Some events are no longer kept.');
      default:
        return undefined;
    }
  }

  /** Returns the last `count` rows, or all if there are fewer. */
  rows(width: number, count: number): string[] {
    const blocks: string[][] = [];
    let total = 0;
    for (const block of [...this.#blocks.values()].reverse()) {
      if (total >= count) break;
      if (block.wrapped?.width !== width)
        block.wrapped = { width, rows: block.lines().flatMap((line) => wrap(line, width)) };
      blocks.unshift(block.wrapped.rows);
      total += block.wrapped.rows.length;
    }
    const rows = blocks.flat().slice(-count);
    return rows[0] === '' && total <= count ? rows.slice(1) : rows;
  }

  #set(id: string, block: Block): void {
    this.#blocks.set(id, block);
    const [oldest = ''] = this.#blocks.keys();
    if (this.#blocks.size > MAX_BLOCKS) this.#blocks.delete(oldest);
  }
}
