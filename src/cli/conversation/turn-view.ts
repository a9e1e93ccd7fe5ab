// Prints an agent's events: its answer on stdout, and everything else on stderr.
import { stripVTControlCharacters } from 'node:util';
import type { AgentHandle } from '../../client/agent-handle.js';
import { describeContent, describeTodo, describeUsage } from '../../client/conversation-text.js';
import type { Content, Usage } from '../../protocol/agent-conversation.js';
import type { Action } from '../../protocol/agent.js';
import type { SessionEvent } from '../../protocol/session.js';
import { describeStop } from '../../protocol/stop-reasons.js';
import { headOf } from '../../system/truncate-text.js';
import type { Output } from '../io/output.js';
import { printable, printableText } from '../io/printable.js';
import { nameOf } from '../resolve-session.js';
import { PromptLine } from './prompt-line.js';
import { readOutputTail } from './read-item.js';
import { block, linesOf, markdownLines, paintFor } from './styles.js';

const MAX_LINE_LENGTH = 200;
const TAIL_LINES = 5;
const TAIL_BYTES = 2048;

/** For these kinds of tool, the paths are more informative than the title. */
const FILE_KINDS = ['read', 'edit', 'delete', 'move'];

type Tool = Pick<Action, 'toolName' | 'title' | 'kind' | 'command' | 'url' | 'paths'>;
type DataOf<Type> = Extract<SessionEvent, { type: Type }>['data'];

function shortened(text: string): string {
  return text.length > MAX_LINE_LENGTH ? `${headOf(text, MAX_LINE_LENGTH)}…` : text;
}

export function toolLine({ toolName, title, kind = '', command, url, paths }: Tool): string {
  const detail = command || url || (FILE_KINDS.includes(kind) && paths?.join(', ')) || title;
  return printable(detail && detail !== toolName ? `${toolName}: ${shortened(detail)}` : toolName);
}

export function outcomeOf(tool: DataOf<'tool_completed'>): string | undefined {
  const { deniedBy, cancelled, unknownOutcome, exitCode, failed } = tool;
  if (deniedBy) return `denied by ${deniedBy}`;
  if (cancelled) return 'cancelled';
  if (unknownOutcome) return 'outcome unknown';
  if (failed) return exitCode ? `exit code ${exitCode}` : 'failed';
  return exitCode === undefined ? undefined : `exit code ${exitCode}`;
}

export class TurnView {
  readonly promptLine = new PromptLine(() => {
    if (!this.#openMessageId || !process.stdout.isTTY) return;
    this.#openMessageId = undefined;
    process.stdout.write('\n');
  });

  /** The id of the message whose last line is unfinished. */
  #openMessageId?: string;
  readonly #paint = paintFor(process.stderr);

  /** With `showPrompts`, the user's prompts are printed too. */
  constructor(
    private readonly output: Output,
    private readonly agent: Pick<AgentHandle, 'call' | 'facts'>,
    public showPrompts = false,
  ) {}

  async show(event: SessionEvent): Promise<void> {
    const { output } = this;
    if (output.json) return output.print(event);
    switch (event.type) {
      case 'assistant_delta':
        return this.#showText(event.data);
      case 'assistant_content':
        return this.note(this.#contentLine(event.data));
      case 'accepted':
        return this.showPrompts
          ? this.note(printableText(event.data.prompt).replace(/^/gm, '> '))
          : undefined;
      case 'agent_started':
        return event.data.unprompted
          ? this.note('[the agent started a turn by itself]')
          : undefined;
      case 'runtime_queued':
        return this.note(
          `[waiting for a free agent process: this node runs at most ${event.data.limit} at once]`,
        );
      case 'runtime_ready':
        return event.data.historyLost
          ? this.note('[the agent could not resume, and starts without its history]')
          : undefined;
      case 'plan_updated':
        return this.#showPlan(event.data);
      case 'notice':
        return this.#showNotice(event.data);
      case 'tool_started':
        return this.note(`[${toolLine(event.data)}]`);
      case 'tool_completed':
        return this.#showResult(event.data);
      case 'stream_gap':
        return this.note('[some events are no longer kept]');
      case 'completed':
        return this.#showEnd(event.data.usage, describeStop(event.data.stopReason));
      case 'failed':
      case 'cancelled': {
        const { usage, message = '' } = event.data;
        const outcome = event.type === 'failed' ? 'failed' : 'was cancelled';
        return this.#showEnd(usage, `The turn ${outcome}. ${message}`.trim());
      }
      default:
        return undefined;
    }
  }

  async note(text: string): Promise<void> {
    await this.endLine();
    await this.#writeNote(text);
  }

  async endLine(): Promise<void> {
    const open = this.#openMessageId;
    this.#openMessageId = undefined;
    if (open) await this.output.write('\n');
  }

  #writeNote(text: string): Promise<void> {
    this.promptLine.suspend();
    return this.output.write(`${text}\n`, process.stderr);
  }

  async #showText({ itemId, text }: DataOf<'assistant_delta'>): Promise<void> {
    const { isTTY } = process.stdout;
    if (itemId !== this.#openMessageId) await this.endLine();
    if (isTTY) this.promptLine.suspend();
    this.#openMessageId = text.endsWith('\n') ? undefined : itemId;
    await this.output.write(isTTY ? printableText(text) : text);
  }

  #outputCommand(itemId: string): string {
    return `holdfast agent output ${nameOf(this.agent.facts)} ${itemId}`;
  }

  #contentLine(content: Content): string {
    const saving =
      content.type === 'link' ? '' : `; to save it: ${this.#outputCommand(content.itemId)} > FILE`;
    return `[${printable(describeContent(content))}${saving}]`;
  }

  #showPlan({ todos = [], markdown }: DataOf<'plan_updated'>): Promise<void> {
    if (markdown) return this.note(block('[plan]', markdownLines(markdown, this.#paint)));
    const lines = todos.map((each) => printable(describeTodo(each)));
    return this.note(block(lines.length > 0 ? '[to-do list]' : '[the to-do list is empty]', lines));
  }

  #showNotice({ level, text }: DataOf<'notice'>): Promise<void> {
    const line = `[${level === 'info' ? 'notice' : level}: ${linesOf(text).join('\n  ')}]`;
    const shown = level === 'info' ? line : this.#paint(level === 'error' ? 'red' : 'yellow', line);
    // A notice can arrive in the middle of a message, which a file or a pipe must get unbroken.
    return process.stdout.isTTY ? this.note(shown) : this.#writeNote(shown);
  }

  async #tailLines(itemId: string, preview: string): Promise<string[]> {
    const { text, truncated } = await readOutputTail(this.agent, itemId, preview, TAIL_BYTES);
    const all = stripVTControlCharacters(text).trimEnd().split(/\r*\n/);
    // A progress bar redraws its line, so keep only the last state.
    const last = all.slice(-TAIL_LINES).map((line) => line.slice(line.lastIndexOf('\r') + 1));
    const more =
      truncated || all.length > last.length || last.some(({ length }) => length > MAX_LINE_LENGTH);
    return [
      ...(more ? [`  … full output: ${this.#outputCommand(itemId)}`] : []),
      ...last.map((line) => `  | ${printableText(shortened(line))}`),
    ];
  }

  async #showResult(tool: DataOf<'tool_completed'>): Promise<void> {
    const { itemId, kind, failed, deniedBy, preview = '', contents = [] } = tool;
    const outcome = outcomeOf(tool);
    const hasTail = (kind === 'execute' || failed) && !deniedBy && preview.trim() !== '';
    const lines = [
      ...(hasTail ? await this.#tailLines(itemId, preview) : []),
      ...contents.map((each) => `  ${this.#contentLine(each)}`),
      ...(outcome ? [`[${toolLine(tool)}: ${outcome}]`] : []),
    ];
    if (lines.length > 0) await this.note(lines.join('\n'));
  }

  async #showEnd(usage: Usage | undefined, reason: string | undefined): Promise<void> {
    await this.endLine();
    const used = describeUsage(usage);
    if (used) await this.note(`[${printable(used)}]`);
    if (!reason) return;
    this.promptLine.suspend();
    this.output.notify(reason);
  }
}
