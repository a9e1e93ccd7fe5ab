// Splits a page of `terminal.read` into runs of one stream each.
import type { Result } from '../../protocol/methods.js';
import type { Stream } from '../../protocol/session.js';
import type { Times } from './prefixed-lines.js';

type Page = Result<'terminal.read'>;

export type Segment = Pick<
  Page,
  'text' | 'data' | 'partial' | 'partialAt' | 'range' | 'gap' | 'times'
> & {
  stream: Stream;
};

/** Returns a function that gives the times of each consecutive part, relative to that part. */
function timesByPart(times: Times): (start: number, end: number) => Times {
  let next = 0;
  return (start, end) => {
    while ((times[next]?.offset ?? Infinity) <= start) next++;
    const first = Math.max(0, next - 1);
    while ((times[next]?.offset ?? Infinity) < end) next++;
    return times
      .slice(first, next)
      .map(({ offset, at }) => ({ offset: Math.max(0, offset - start), at }));
  };
}

/** Returns the gaps, then the output in its original order, then each stream's unfinished text. */
export function segmentsOf(page: Page, stream: Stream | 'both'): Segment[] {
  const { text, data, partial, partialAt, range, gap, times, parts = [] } = page;
  if (stream !== 'both') return [{ stream, text, data, partial, partialAt, range, gap, times }];
  const content = data ?? Buffer.from(text ?? '');
  const timesOf = times && timesByPart(times);
  const cut = (start: number, end: number): Pick<Segment, 'text' | 'data'> => {
    const bytes = content.subarray(start, end);
    return data ? { data: bytes } : { text: Buffer.from(bytes).toString() };
  };
  const empty = (at: number): Omit<Segment, 'stream'> => ({
    ...cut(0, 0),
    range: { start: at, end: at },
  });
  const sides = [
    { stream: 'stdout', range, gap, partial, partialAt },
    {
      stream: 'stderr',
      range: page.stderrRange ?? range,
      gap: page.stderrGap,
      partial: page.stderrPartial,
      partialAt: page.stderrPartialAt,
    },
  ] as const;
  let at = 0;
  return [
    ...sides.flatMap(({ stream, gap }) => (gap ? { stream, ...empty(gap.end), gap } : [])),
    ...parts.map(({ stream, range, bytes }) => {
      const start = at;
      at += bytes;
      return { stream, ...cut(start, at), range, times: timesOf?.(start, at) };
    }),
    ...sides.flatMap(({ stream, range, partial, partialAt }) =>
      partial ? { stream, ...empty(range.end), partial, partialAt } : [],
    ),
  ];
}
