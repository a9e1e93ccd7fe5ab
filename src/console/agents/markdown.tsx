// An agent's Markdown. HTML in it stays text, and an image is only a link, so nothing is fetched.
import { memo, type ReactNode } from 'react';
import Parsed, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Guard } from '../parts/states.js';

/** A message is parsed in pieces of about this length, so that only its last is parsed again as it grows. */
const PIECE_LENGTH = 2000;

/** A piece that is longer all the same is shown as it is. */
const LONGEST_PARSED = 16 << 10;

const PLUGINS = [remarkGfm];

function Link({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^(?:https?:\/\/|mailto:)/i.test(href ?? '')) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const COMPONENTS: Components = {
  a: Link,
  img: ({ src, alt }) => <Link href={src}>Image: {alt || src}</Link>,
  pre: ({ children }) => (
    <pre className="code" tabIndex={0}>
      {children}
    </pre>
  ),
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  h1: 'h2',
};

/** Cuts before a paragraph that is in no list, quote or fence. */
function piecesOf(text: string): string[] {
  const pieces: string[] = [];
  let [start, fence] = [0, ''];
  for (const { 1: marks, index } of text.matchAll(/^ {0,3}(`{3,}|~{3,})|(?<=\n\n)[#\p{L}]/gmu)) {
    if (marks) fence = !fence ? marks : marks.startsWith(fence) ? '' : fence;
    else if (!fence && index - start > PIECE_LENGTH)
      pieces.push(text.slice(start, (start = index)));
  }
  return [...pieces, text.slice(start)];
}

const Piece = memo(function Piece({ text }: { text: string }): ReactNode {
  const asItIs = <p className="verbatim">{text}</p>;
  if (text.length > LONGEST_PARSED) return asItIs;
  return (
    <Guard fallback={asItIs}>
      <Parsed remarkPlugins={PLUGINS} components={COMPONENTS}>
        {text}
      </Parsed>
    </Guard>
  );
});

export function Markdown({ text }: { text: string }): ReactNode {
  return (
    <div className="markdown">
      {piecesOf(text).map((piece, index) => (
        <Piece key={index} text={piece} />
      ))}
    </div>
  );
}
