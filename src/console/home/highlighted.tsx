// Text with the matches of a search marked.
import { Fragment, type ReactNode } from 'react';
import type { Range } from './session-search.js';

interface Props {
  text: string;
  ranges: Range[];
  /** If set, only this many characters are kept on each side of a match, so that it stays in view. */
  context?: number;
}

export function Highlighted({ text, ranges, context = Infinity }: Props): ReactNode {
  const leadUpTo = (index: number, start: number): string => {
    const gap = [...text.slice(ranges[index - 1]?.[1] ?? 0, start)];
    const after = index === 0 ? 0 : context;
    if (gap.length <= after + context + 1) return gap.join('');
    return [...gap.slice(0, after), '…', ...gap.slice(-context)].join('');
  };
  return (
    <>
      {ranges.map(([start, end], index) => (
        <Fragment key={start}>
          {leadUpTo(index, start)}
          <mark className="found">{text.slice(start, end)}</mark>
        </Fragment>
      ))}
      {text.slice(ranges.at(-1)?.[1] ?? 0)}
    </>
  );
}
