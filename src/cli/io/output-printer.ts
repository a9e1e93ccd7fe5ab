// Prints a session's output as it grows, one page at a time, and tracks the read position.
import type { TerminalHandle } from '../../client/session-handle.js';
import { isReadToEnd, streamEnd } from '../../protocol/lifecycle.js';
import type { Range, Stream } from '../../protocol/session.js';
import { gapNotice } from './gap-notice.js';
import type { Output } from './output.js';
import { segmentsOf } from './page-segments.js';
import { PrefixedLines } from './prefixed-lines.js';
import { PipeText, TerminalText, type UnfinishedText } from './unfinished-text.js';

/**
 * Wait this long after new output, so that a display's first frame is redrawn before it is printed.
 */
export const GATHER_MS = 100;

/**
 * Lines that were being redrawn become final after a while, without any new output to signal it.
 */
const REDRAW_CHECK_MS = 1000;

export interface ReadPosition {
  stream: Stream | 'both';
  cursor: number;
  stderrCursor?: number;
}

interface PrintOptions extends ReadPosition {
  format: 'text' | 'raw';
  /** Print the session's stderr on stdout too. */
  allOnStdout?: boolean;
  /** Hold an unfinished line back from a pipe until the end. */
  wholeLines?: boolean;
  since?: number;
  timestamps?: boolean;
  /** If set, only whole lines are printed, each after this text. */
  prefix?(destination: NodeJS.WriteStream, at: number | undefined): string;
}

export class OutputPrinter {
  readonly position: ReadPosition;
  /** Whether the last page came from the replica of an unreachable node. */
  fromReplica = false;
  readonly #unfinished: Record<Stream, UnfinishedText>;
  readonly #lines?: Record<Stream, PrefixedLines>;
  #partials = { stdout: '', stderr: '' };
  #partialTimes: Partial<Record<Stream, number>> = {};
  /** Dropped once the position has passed it, so that a replica can serve the later reads. */
  #since?: number;

  constructor(
    private readonly output: Output,
    private readonly session: TerminalHandle,
    private readonly options: PrintOptions,
  ) {
    const { stream, cursor, stderrCursor, since, prefix } = options;
    this.position = { stream, cursor, stderrCursor };
    this.#since = since;
    const [out, errors] = [this.#destination('stdout'), this.#destination('stderr')];
    const stdout = out.isTTY ? new TerminalText(out) : new PipeText();
    const onTerminal = out.isTTY ? stdout : new TerminalText(errors);
    this.#unfinished = { stdout, stderr: errors.isTTY ? onTerminal : new PipeText() };
    this.#lines = prefix && {
      stdout: new PrefixedLines((at) => prefix(out, at)),
      stderr: new PrefixedLines((at) => prefix(errors, at)),
    };
  }

  /** The session has finished, and all of its output is printed. */
  get done(): boolean {
    return isReadToEnd(this.session.facts, this.position);
  }

  /** How long to wait for new output before reading again anyway. */
  get recheckMs(): number {
    const holdsLines = Object.values(this.#partials).some((partial) => partial.includes('\n'));
    const waits = Object.values(this.#unfinished).map(({ recheckMs = Infinity }) => recheckMs);
    return Math.min(holdsLines ? REDRAW_CHECK_MS : Infinity, ...waits);
  }

  /** Prints what is new in the range. On the `last` call, also prints any unfinished text. */
  async printRange({ start, end }: Range, last: boolean): Promise<void> {
    this.position.cursor = Math.max(this.position.cursor, start);
    // Each test of the condition prints one page.
    while (this.position.cursor < end && (await this.printPage({ end })));
    if (last) await this.printUnfinished('');
  }

  /** Prints the next page. Returns false once it has caught up with the output. */
  async printPage(params: {
    end?: number;
    tailLines?: number;
    waitMs?: number;
    maxBytes?: number;
  }): Promise<boolean> {
    const { output, position, session } = this;
    const { format, timestamps } = this.options;
    const page = await session.read({
      ...position,
      ...params,
      format,
      timestamps,
      since: this.#since,
    });
    if (page.data?.length || page.text) this.#since = undefined;
    const { incomplete = false, session: facts } = page;
    if (incomplete && !this.fromReplica)
      await this.#notify(
        `The node ${facts.node} is unreachable. This output is from its replica, and may lack the end.`,
      );
    this.fromReplica = incomplete;
    const moved =
      page.range.end > position.cursor ||
      (page.stderrRange?.end ?? 0) > (position.stderrCursor ?? 0);
    position.cursor = page.range.end;
    position.stderrCursor = page.stderrRange?.end;
    const before = this.#partials;
    this.#partials = { stdout: '', stderr: '' };
    for (const segment of segmentsOf(page, position.stream)) {
      const { stream, text, data, gap, range, partial = '' } = segment;
      if (gap) await this.#notify(gapNotice(stream, gap, incomplete));
      this.#partials[stream] = partial;
      this.#partialTimes[stream] = segment.partialAt;
      const lines = this.#lines?.[stream];
      // The line that a gap interrupts does not continue after it.
      if (lines && gap) await this.#write(stream, lines.flush());
      if (lines)
        await this.#write(stream, lines.push(data ?? Buffer.from(text ?? ''), segment.times));
      else if (!output.json)
        await this.#write(stream, data ?? this.#unfinished[stream].finish(text ?? ''));
      else if (range.end > range.start || gap || partial !== before[stream] || this.done)
        await output.print({ ...segment, incomplete: page.incomplete });
    }
    const end =
      params.end ?? streamEnd(facts, position.stream === 'both' ? 'stdout' : position.stream);
    const hasAll =
      position.cursor >= end && (position.stderrCursor ?? Infinity) >= streamEnd(facts, 'stderr');
    const atEnd = !moved || hasAll || Object.values(this.#partials).some(Boolean);
    if (atEnd) await this.#showUnfinished(facts.activity.state === 'needs_input');
    return !atEnd;
  }

  /** Resolves when there is output beyond the last page, or after `recheckMs` or `maxMs`. */
  async awaitOutput(maxMs = Infinity): Promise<void> {
    const { position, session } = this;
    const cursor = streamEnd(
      session.facts,
      position.stream === 'both' ? 'stdout' : position.stream,
    );
    const stderrCursor =
      position.stream === 'both' ? streamEnd(session.facts, 'stderr') : undefined;
    const probe = { format: 'raw', maxBytes: 1, peek: true } as const;
    const waitMs = Math.min(this.recheckMs, maxMs);
    await session.read({ ...position, ...probe, cursor, stderrCursor, waitMs });
  }

  /** Prints each stream's unfinished text as final, followed by `end`. */
  async printUnfinished(end: string): Promise<void> {
    for (const stream of ['stdout', 'stderr'] as const) {
      const partial = this.#partials[stream];
      const [lines, at] = [this.#lines?.[stream], this.#partialTimes[stream]];
      if (lines) {
        const whole = lines.push(Buffer.from(partial), at === undefined ? [] : [{ offset: 0, at }]);
        await this.#write(stream, Buffer.concat([whole, lines.flush()]));
      } else if (partial && !this.output.json)
        await this.#write(stream, this.#unfinished[stream].finish(partial + end));
    }
  }

  /** With `prefix`, prints each stream's last line if it has no newline. */
  async flushLines(): Promise<void> {
    if (this.#lines) await this.printUnfinished('');
  }

  async #showUnfinished(awaitsInput: boolean): Promise<void> {
    if (this.output.json || this.#lines) return;
    const { stdout, stderr } = this.#partials;
    const shared = this.#unfinished.stdout === this.#unfinished.stderr;
    const updates: [Stream, string][] = shared
      ? [['stdout', [stdout, stderr].filter(Boolean).join('\n')]]
      : [
          ['stdout', stdout],
          ['stderr', stderr],
        ];
    for (const [stream, partial] of updates) {
      if (this.options.wholeLines && !this.#destination(stream).isTTY) continue;
      await this.#write(stream, this.#unfinished[stream].update(partial, awaitsInput));
    }
  }

  async #notify(message: string): Promise<void> {
    if (process.stdout.isTTY)
      await this.#write('stdout', this.#unfinished.stdout.update('', false));
    this.output.notify(message);
  }

  #destination(stream: Stream): NodeJS.WriteStream {
    return this.options.allOnStdout ? process.stdout : process[stream];
  }

  async #write(stream: Stream, data: string | Uint8Array): Promise<void> {
    if (data.length > 0) await this.output.write(data, this.#destination(stream));
  }
}
