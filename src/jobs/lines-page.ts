// The job behind `terminal.lines`: builds one page of styled lines around a position.
import type { OutputLine } from '../protocol/inspection-methods.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { STREAMS, type Stream } from '../protocol/session.js';
import type { PageLine } from '../vt/text/text-page.js';
import { StyleTable } from '../vt/text/text-styles.js';
import { OutputLines, textLengthOf } from './output-lines.js';
import type { StoredOutput } from './stored-stream.js';
import { PAGE_BYTES, type LineGroup } from './stream-lines.js';

/** If a page does not fit in its reply, it is built again from smaller parts. */
const PART_BYTES = [PAGE_BYTES, 4096, 256];

/** A page ends after this much work, even if overwritten frames have left it with no lines. */
const PAGE_MS = 250;

interface LinesJob extends Pick<Parsed<'terminal.lines'>, 'at' | 'offset' | 'before' | 'after'> {
  source: StoredOutput;
  /** The limit on the page's size as JSON. */
  maxBytes: number;
}

type LinesPage = Omit<Result<'terminal.lines'>, 'session'>;

function buildPage({ source, at, offset, before, after }: LinesJob, pageBytes: number): LinesPage {
  const styles = new StyleTable();
  const output = new OutputLines(source, { styles, pageBytes });
  const middle = at ?? (offset === undefined ? output.end : output.positionAt(offset));
  let start = output.retained(middle);
  let groups: LineGroup[] = [];
  if (before > 0 || !at) ({ start, groups } = output.before(start, before || 1, pageBytes));

  // Only `at` is known to be between lines. Otherwise the lines before are rendered again, this
  // time along with what follows them.
  const end = at ? output.retained(at) : { ...start };
  let [count, length] = [after, pageBytes];
  if (!at) {
    for (const group of groups.splice(0)) {
      count += group.lines.length;
      length += textLengthOf(group);
    }
    if (offset === undefined) count = Infinity;
  }
  const deadline = performance.now() + PAGE_MS;
  const later = output.after({ ...end });
  let atEnd = false;
  while (count > 0 && length > 0) {
    const next = later.next();
    if (next.done) {
      atEnd = next.value;
      break;
    }
    groups.push(next.value);
    end[next.value.stream] = next.value.end;
    count -= next.value.lines.length;
    length -= textLengthOf(next.value);
    if (performance.now() > deadline) break;
  }
  // This closes the file that holds the order of the streams.
  later.return(false);

  const linesOf = (stream: Stream, cursor: number, lines: PageLine[]): OutputLine[] =>
    lines.map(({ text, styles: numbers }) => {
      const runs = styles.runsOf(numbers);
      return { stream, cursor, text, ...(runs && { runs }) };
    });
  return {
    lines: groups.flatMap((group) => linesOf(group.stream, group.start, group.lines)),
    unfinished: STREAMS.flatMap((stream) =>
      atEnd ? linesOf(stream, end[stream], output.streams[stream].unfinished) : [],
    ),
    range: { start, end },
    retained: { start: output.start, end: output.end },
    atEnd,
  };
}

export function linesPage(job: LinesJob): LinesPage {
  for (let index = 0; ; index++) {
    const page = buildPage(job, PART_BYTES[index] ?? PAGE_BYTES);
    const isSmallest = index === PART_BYTES.length - 1;
    if (isSmallest || Buffer.byteLength(JSON.stringify(page)) <= job.maxBytes) return page;
  }
}
