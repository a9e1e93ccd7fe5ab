// Renders a log's lines, with their colours, their stream, and the matches of a search.
import type { OutputLine } from 'holdfast/browser';
import { memo, type ReactNode } from 'react';
import { styleOf } from './line-style.js';
import type { Match, Target } from './target.js';

export interface Highlights {
  matches: Match[];
  target?: Target;
}

function isLineOf(match: Omit<Match, 'position'>, { stream, cursor, text }: OutputLine): boolean {
  return match.cursor === cursor && match.stream === stream && text.includes(match.line);
}

/** Renders the text from `start` to `end`, in its styles. */
function styled({ text, runs = [] }: OutputLine, start: number, end: number): ReactNode[] {
  const pieces: ReactNode[] = [];
  let at = 0;
  for (const run of [...runs, { length: text.length }]) {
    const piece = text.slice(Math.max(start, at), Math.min(end, (at += run.length)));
    if (!piece) continue;
    const style = styleOf(run);
    pieces.push(
      style ? (
        <span key={at} style={style}>
          {piece}
        </span>
      ) : (
        piece
      ),
    );
  }
  return pieces;
}

function renderLine(line: OutputLine, index: number, { matches, target }: Highlights): ReactNode {
  const { stream, cursor, text, runs } = line;
  const current = target?.kind === 'match' && isLineOf(target.match, line) && target.match;
  const match = current || matches.find((each) => isLineOf(each, line));
  const isOfCommand =
    target?.kind === 'command' &&
    cursor >= target.position.stdout &&
    cursor < (target.end ?? Infinity);
  let content: ReactNode = runs ? styled(line, 0, text.length) : text;
  if (match) {
    const offset = text.indexOf(match.line);
    const [start, end] = [offset + match.span.start, offset + match.span.end];
    content = (
      <>
        {styled(line, 0, start)}
        <mark>{text.slice(start, end)}</mark>
        {styled(line, end, text.length)}
      </>
    );
  }
  const classes = [stream === 'stderr' && stream, current && 'current', isOfCommand && 'chosen'];
  return (
    <div key={index} className={['log-line', ...classes.filter(Boolean)].join(' ')}>
      {content}
    </div>
  );
}

/** Each line's text has its own newline, so a selection's text content is the output exactly. */
export const LogLines = memo(function LogLines({
  lines,
  highlights,
}: {
  lines: OutputLine[];
  highlights: Highlights;
}): ReactNode {
  return lines.map((line, index) => renderLine(line, index, highlights));
});
