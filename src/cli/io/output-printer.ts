// Prints a session's output as it grows, page by page from where it left off.
import type { TerminalHandle } from '../../client/session-handle.js';
import { isReadToEnd, streamEnd } from '../../protocol/lifecycle.js';
import type { Result } from '../../protocol/methods.js';
import type { Range, Stream } from '../../protocol/session.js';
import type { Context } from '../commands/shared/context.js';
import { gapNotice } from './gap-notice.js';
import { PipeText, TerminalText, type UnfinishedText } from './unfinished-text.js';

/** New text is best left this long, so that a first frame is drawn over before it is printed for good. */
export const GATHER_MS = 100;

/** Lines that were being redrawn become text in time, with no new output to say so. */
const SETTLE_CHECK_MS = 1000;

type Page = Result<'terminal.read'>;

export interface ReadPosition {
  stream: Stream | 'both';
  cursor: number;
  stderrCursor?: number;
}

interface PrintOptions extends ReadPosition {
  format: 'text' | 'raw';
  /** Errors go to stdout too. */
  allOnStdout?: boolean;
  /** A pipe gets no unfinished line before the end. */
  wholeLines?: boolean;
}

/** A stream's share of a page, or a stretch of it. */
type Piece = Pick<Page, 'text' | 'data' | 'partial' | 'range' | 'gap'> & { stream: Stream };

/** The stretches in order, and then what each stream has left unfinished. */
function piecesOf(page: Page, stream: ReadPosition['stream']): Piece[] {
  const { text, data, partial, range, gap, parts = [] } = page;
  if (stream !== 'both') return [{ stream, text, data, partial, range, gap }];
  const content = data ?? Buffer.from(text ?? '');
  const cut = (start: number, end: number): Pick<Piece, 'text' | 'data'> => {
    const bytes = content.subarray(start, end);
    return data ? { data: bytes } : { text: Buffer.from(bytes).toString() };
  };
  const empty = (at: number): Omit<Piece, 'stream'> => ({
    ...cut(0, 0),
    range: { start: at, end: at },
  });
  const sides = [
    { stream: 'stdout', range, gap, partial },
    {
      stream: 'stderr',
      range: page.stderrRange ?? range,
      gap: page.stderrGap,
      partial: page.stderrPartial,
    },
  ] as const;
  let at = 0;
  return [
    ...sides.flatMap(({ stream, gap }) => (gap ? { stream, ...empty(gap.end), gap } : [])),
    ...parts.map(({ stream, range, bytes }) => ({ stream, ...cut(at, (at += bytes)), range })),
    ...sides.flatMap(({ stream, range, partial }) =>
      partial ? { stream, ...empty(range.end), partial } : [],
    ),
  ];
}

export class OutputPrinter {
  readonly position: ReadPosition;
  /** The last page was from the copy of a node that is away. */
  fromReplica = false;
  readonly #unfinished: Record<Stream, UnfinishedText>;
  #partials = { stdout: '', stderr: '' };

  constructor(
    private readonly context: Context,
    private readonly session: TerminalHandle,
    private readonly options: PrintOptions,
  ) {
    const { stream, cursor, stderrCursor } = options;
    this.position = { stream, cursor, stderrCursor };
    const [out, errors] = [this.#destination('stdout'), this.#destination('stderr')];
    const stdout = out.isTTY ? new TerminalText(out) : new PipeText();
    const onTerminal = out.isTTY ? stdout : new TerminalText(errors);
    this.#unfinished = { stdout, stderr: errors.isTTY ? onTerminal : new PipeText() };
  }

  /** The session has finished, and all of its output is printed. */
  get done(): boolean {
    return isReadToEnd(this.session.facts, this.position);
  }

  /** How long to wait for new output before printing again all the same. */
  get recheckMs(): number {
    const holdsLines = Object.values(this.#partials).some((partial) => partial.includes('\n'));
    const waits = Object.values(this.#unfinished).map(
      ({ recheckMs: patience = Infinity }) => patience,
    );
    return Math.min(holdsLines ? SETTLE_CHECK_MS : Infinity, ...waits);
  }

  /** Prints the range as far as it is not printed yet. What is unfinished at the `last` call stays. */
  async printRange({ start, end }: Range, last: boolean): Promise<void> {
    this.position.cursor = Math.max(this.position.cursor, start);
    while (this.position.cursor < end && (await this.printPage({ end })));
    if (last) await this.printUnfinished('');
  }

  /** Gives false if it has printed all the output that there is for now. */
  async printPage(params: { end?: number; tailLines?: number; waitMs?: number }): Promise<boolean> {
    const { context, position: place, session } = this;
    const page = await session.read({ ...place, ...params, format: this.options.format });
    const { incomplete = false, session: facts } = page;
    if (incomplete && !this.fromReplica)
      await this.#say(`The node ${facts.node} is away. This is its copy, which may lack the end.`);
    this.fromReplica = incomplete;
    const moved =
      page.range.end > place.cursor || (page.stderrRange?.end ?? 0) > (place.stderrCursor ?? 0);
    place.cursor = page.range.end;
    place.stderrCursor = page.stderrRange?.end;
    const before = this.#partials;
    this.#partials = { stdout: '', stderr: '' };
    for (const piece of piecesOf(page, place.stream)) {
      const { stream, text, data, gap, range, partial = '' } = piece;
      if (gap) await this.#say(gapNotice(stream, gap, incomplete));
      this.#partials[stream] = partial;
      if (!context.json)
        await this.#write(stream, data ?? this.#unfinished[stream].finish(text ?? ''));
      else if (range.end > range.start || gap || partial !== before[stream] || this.done)
        await context.print({ ...piece, incomplete: page.incomplete });
    }
    const end = params.end ?? streamEnd(facts, place.stream === 'both' ? 'stdout' : place.stream);
    const hasAll =
      place.cursor >= end && (place.stderrCursor ?? Infinity) >= streamEnd(facts, 'stderr');
    const atEnd = !moved || hasAll || Object.values(this.#partials).some(Boolean);
    if (atEnd) await this.#offer(facts.activity.state === 'needs_input');
    return !atEnd;
  }

  /** Resolves when there is more output than the last page knew of, or the patience is at an end. */
  async awaitOutput(): Promise<void> {
    const { position: place, session } = this;
    const cursor = streamEnd(session.facts, place.stream === 'both' ? 'stdout' : place.stream);
    const stderrCursor = place.stream === 'both' ? streamEnd(session.facts, 'stderr') : undefined;
    const nothing = { format: 'raw', maxBytes: 1, peek: true } as const;
    await session.read({ ...place, ...nothing, cursor, stderrCursor, waitMs: this.recheckMs });
  }

  /** Prints what is unfinished for good, each with `end` after it. */
  async printUnfinished(end: string): Promise<void> {
    for (const stream of ['stdout', 'stderr'] as const) {
      const partial = this.#partials[stream];
      if (partial && !this.context.json)
        await this.#write(stream, this.#unfinished[stream].finish(partial + end));
    }
  }

  async #offer(asks: boolean): Promise<void> {
    if (this.context.json) return;
    const { stdout, stderr } = this.#partials;
    const shared = this.#unfinished.stdout === this.#unfinished.stderr;
    const offers: [Stream, string][] = shared
      ? [['stdout', [stdout, stderr].filter(Boolean).join('\n')]]
      : [
          ['stdout', stdout],
          ['stderr', stderr],
        ];
    for (const [stream, partial] of offers) {
      if (this.options.wholeLines && !this.#destination(stream).isTTY) continue;
      await this.#write(stream, this.#unfinished[stream].update(partial, asks));
    }
  }

  async #say(message: string): Promise<void> {
    if (process.stdout.isTTY)
      await this.#write('stdout', this.#unfinished.stdout.update('', false));
    this.context.notify(message);
  }

  #destination(stream: Stream): NodeJS.WriteStream {
    return this.options.allOnStdout ? process.stdout : process[stream];
  }

  async #write(stream: Stream, data: string | Uint8Array): Promise<void> {
    if (data.length > 0) await this.context.write(data, this.#destination(stream));
  }
}
