// Blocks of a program's text: as it is, or as a diff.
import { useState, type ReactNode } from 'react';
import { Button } from './button.js';
import { pluralize, escapeInvisible } from './format.js';

/** A diff shows this many lines at a time. */
const LINES = 1000;

const LOOKS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk', '\\': 'hunk' };

/** It can take the focus, so that a keyboard can scroll it. */
export function Code({ children }: { children: ReactNode }): ReactNode {
  return (
    <pre className="code" tabIndex={0}>
      {children}
    </pre>
  );
}

/** Each line begins with its mark, as in a unified diff. */
export function Diff({ lines }: { lines: string[] }): ReactNode {
  const [shown, setShown] = useState(LINES);
  return (
    <>
      <pre className="code diff" tabIndex={0}>
        {lines.slice(0, shown).map((line, index) => (
          <span key={index} className={LOOKS[line.charAt(0)]}>
            {escapeInvisible(line).replace(/\\u\{d\}$/, '␍')}
            {'\n'}
          </span>
        ))}
      </pre>
      {lines.length > shown && (
        <Button onClick={() => setShown(shown + LINES)}>
          Show more: {pluralize(lines.length - shown, 'line')} left
        </Button>
      )}
    </>
  );
}
