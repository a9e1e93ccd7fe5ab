// Shows an agent's events: its answer on stdout, and what it does on stderr.
import type { SessionEvent } from '../../protocol/session.js';
import type { Context } from '../context.js';
import { printable, printableText } from '../printable.js';

const TITLE_LENGTH = 200;

export function toolLine({ toolName, title }: { toolName: string; title?: string }): string {
  return printable(
    title && title !== toolName ? `${toolName}: ${title.slice(0, TITLE_LENGTH)}` : toolName,
  );
}

export class TurnView {
  /** The id of the message whose last line is unfinished. */
  #open?: string;

  /** With `prompts`, what the agent was asked is shown too. */
  constructor(
    private readonly context: Context,
    public prompts = false,
  ) {}

  async show(event: SessionEvent): Promise<void> {
    const { context } = this;
    if (context.json) return context.print(event);
    switch (event.type) {
      case 'assistant_delta': {
        const { itemId, text } = event.data;
        if (itemId !== this.#open) await this.endLine();
        this.#open = text.endsWith('\n') ? undefined : itemId;
        return context.write(process.stdout.isTTY ? printableText(text) : text);
      }
      case 'accepted':
        return this.prompts
          ? this.note(printableText(event.data.prompt).replace(/^/gm, '> '))
          : undefined;
      case 'runtime_ready':
        return event.data.historyLost
          ? this.note('[the agent could not resume, and starts without its history]')
          : undefined;
      case 'tool_started':
        return this.note(`[${toolLine(event.data)}]`);
      case 'tool_completed': {
        const { deniedBy, cancelled, unknownOutcome, failed } = event.data;
        const fate = deniedBy
          ? `denied by ${deniedBy}`
          : cancelled
            ? 'cancelled'
            : unknownOutcome
              ? 'outcome unknown'
              : failed && 'failed';
        return fate ? this.note(`[${toolLine(event.data)}: ${fate}]`) : undefined;
      }
      case 'stream_gap':
        return this.note('[some events are no longer kept]');
      case 'completed':
        await this.endLine();
        return event.data.stopReason === 'end_turn'
          ? undefined
          : context.say(`The agent stopped: ${event.data.stopReason}.`);
      case 'failed':
      case 'cancelled':
        await this.endLine();
        return context.say(
          `The turn ${event.type === 'failed' ? 'failed' : 'was cancelled'}. ${event.data.message ?? ''}`.trim(),
        );
      default:
        return undefined;
    }
  }

  async note(line: string): Promise<void> {
    await this.endLine();
    await this.context.write(`${line}\n`, process.stderr);
  }

  async endLine(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    if (open) await this.context.write('\n');
  }
}
