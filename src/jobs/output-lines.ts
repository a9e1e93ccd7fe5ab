// Reads a session's rendered lines, with stdout and stderr in the order of printing. A line is
// placed where it ends, as in `terminal.read`.
import { STREAMS, type Stream } from '../protocol/session.js';
import { runsBetween, stdoutCursorAt, type Cursors } from '../store/order-reader.js';
import type { StoredOutput } from './stored-stream.js';
import { StreamLines, type LineGroup, type LineOptions } from './stream-lines.js';

export function byStream<T>(valueFor: (stream: Stream) => T): Record<Stream, T> {
  return { stdout: valueFor('stdout'), stderr: valueFor('stderr') };
}

export function textLengthOf({ lines }: LineGroup): number {
  return lines.reduce((sum, { text }) => sum + text.length, 0);
}

export class OutputLines {
  readonly streams: Record<Stream, StreamLines>;
  /** The bounds of the retained output. */
  readonly start: Cursors;
  readonly end: Cursors;

  constructor(
    private readonly source: StoredOutput,
    options?: LineOptions,
  ) {
    this.streams = byStream((stream) => new StreamLines(source[stream], options));
    this.start = byStream((stream) => this.streams[stream].start);
    this.end = byStream((stream) => source[stream].end);
  }

  /** Moves a position past any evicted output. */
  retained(position: Cursors): Cursors {
    return byStream((stream) => Math.max(position[stream], this.start[stream]));
  }

  /** Returns whether it reached the end. On a live stream it stops where the order is not known. */
  after(from: Cursors): Generator<LineGroup, boolean> {
    const groups = byStream((stream) => this.streams[stream].after(from[stream]));
    return this.#merge(groups, from, this.end, this.source.stdout.recentFrom === undefined);
  }

  /** Returns the groups before `end` that hold up to about `count` lines and `length` of text. */
  before(end: Cursors, count: number, length: number): { start: Cursors; groups: LineGroup[] } {
    const read = byStream((stream) => this.streams[stream].before(end[stream], count));
    const start = byStream((stream) => read[stream].start);
    const lists = byStream((stream) => read[stream].groups.values());
    const groups = [...this.#merge(lists, start, end, true)];
    // Before a stream's first group, its lines that have not been read could come between others.
    const floor = Math.max(
      ...STREAMS.map((stream) =>
        start[stream] > this.start[stream] ? groups.findIndex((each) => each.stream === stream) : 0,
      ),
    );
    let first = groups.length;
    for (let group; first > floor && count > 0 && length > 0 && (group = groups[first - 1]);) {
      count -= group.lines.length;
      length -= textLengthOf(group);
      first--;
    }
    for (const dropped of groups.splice(0, first)) start[dropped.stream] = dropped.end;
    return { start, groups };
  }

  /** The position at which the two streams together had printed `offset` bytes. */
  positionAt(offset: number): Cursors {
    const { start, end } = this;
    const inStdout = (cursor: number): number =>
      Math.min(Math.max(cursor, start.stdout), end.stdout);
    let [low, high] = [start.stderr, end.stderr];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (middle + inStdout(stdoutCursorAt(this.source.stderr.directory, middle)) < offset)
        low = middle + 1;
      else high = middle;
    }
    return { stdout: inStdout(offset - low), stderr: low };
  }

  *#merge(
    groups: Record<Stream, Iterator<LineGroup, unknown>>,
    from: Cursors,
    ends: Cursors,
    finished: boolean,
  ): Generator<LineGroup, boolean> {
    const heads = byStream((stream) => groups[stream].next());
    for (const { stream, end } of runsBetween(this.source.stdout.directory, from, ends, finished)) {
      for (let head; !(head = heads[stream]).done && head.value.end <= end;) {
        yield head.value;
        heads[stream] = groups[stream].next();
      }
    }
    return Boolean(heads.stdout.done && heads.stderr.done);
  }
}
