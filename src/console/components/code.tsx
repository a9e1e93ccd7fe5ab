// Code blocks, for plain text and for diffs.
import { useState, type ReactNode } from 'react';
import { Button } from './button.js';
import { pluralize, escapeInvisible } from './format.js';

/** A diff shows this many lines at a time. */
const LINES_PER_PAGE = 1000;

const LINE_CLASSES: Record<string, string> = {
  '+': 'added',
  '-': 'removed',
  '@': 'hunk',
  '\\': 'hunk',
};

/** Focusable, so that it can be scrolled with the keyboard. */
export function Code({ children }: { children: ReactNode }): ReactNode {
  return (
    <pre className="code" tabIndex={0}>
      {children}
    </pre>
  );
}

/** Each line starts with its unified-diff marker. */
export function Diff({ lines }: { lines: string[] }): ReactNode {
  const [shown, setShown] = useState(LINES_PER_PAGE);
  return (
    <>
      <pre className="code diff" tabIndex={0}>
        {lines.slice(0, shown).map((line, index) => (
          <span key={index} className={LINE_CLASSES[line.charAt(0)]}>
            {escapeInvisible(line).replace(/\\u\{d\}$/, '␍')}
            {'\n'}
          </span>
        ))}
      </pre>
      {lines.length > shown && (
        <Button onClick={() => setShown(shown + LINES_PER_PAGE)}>
          Show more: {pluralize(lines.length - shown, 'line')} left
        </Button>
      )}
    </>
  );
}
