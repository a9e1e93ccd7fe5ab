// Code blocks, plain or with syntax colours.
import { Fragment, useMemo, type ReactNode } from 'react';
import { colorLines, type Token } from './syntax.js';
import { useSeen } from './use-seen.js';

/** Focusable, so that it can be scrolled with the keyboard. */
export function Code({ children }: { children: ReactNode }): ReactNode {
  return (
    <pre className="code" tabIndex={0}>
      {children}
    </pre>
  );
}

export function renderTokens(tokens: Token[], escape: (text: string) => string): ReactNode {
  return tokens.map(({ text, className }, at) =>
    className ? (
      <span key={at} className={className}>
        {escape(text)}
      </span>
    ) : (
      escape(text)
    ),
  );
}

export function ColoredCode({ text, language }: { text: string; language: string }): ReactNode {
  const [target, seen] = useSeen<HTMLElement>();
  const content = useMemo(() => {
    const lines = text.split('\n');
    const colored = seen ? colorLines(lines, language) : [];
    if (colored.length === 0) return text;
    return lines.map((line, at) => (
      <Fragment key={at}>
        {at > 0 && '\n'}
        {renderTokens(colored[at] ?? [{ text: line }], String)}
      </Fragment>
    ));
  }, [text, language, seen]);
  return (
    <Code>
      <code ref={target}>{content}</code>
    </Code>
  );
}
