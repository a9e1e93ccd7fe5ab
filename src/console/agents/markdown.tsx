// An agent's Markdown. HTML in it stays text, and an image is only a link, so nothing is fetched.
import { memo, type ReactNode } from 'react';
import parse, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Code } from '../components/code.js';
import { ErrorBoundary } from '../components/states.js';

/** A message is parsed in pieces of about this length, so that only its last is parsed again as it grows. */
const PIECE_LENGTH = 2000;

/** The parser's time grows with the square of each of these. A piece that is past one is shown as it is. */
const MOST = { length: 16 << 10, marks: 600, nesting: 40, cells: 10_000 };

/** So are further pieces, once one drawing has spent this long on parsing. */
const PARSING_MS = 2000;

let spentMs = 0;

const PLUGINS = [remarkGfm];

/** Only an address with a safe scheme can be followed. */
export function Link({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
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
  pre: ({ children }) => <Code>{children}</Code>,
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

function isTame(text: string): boolean {
  if (text.length > MOST.length) return false;
  const lines = text.split('\n');
  const count = (within: string, pattern: RegExp): number => within.match(pattern)?.length ?? 0;
  const most = (measure: (line: string) => number): number => Math.max(...lines.map(measure));
  return (
    count(text, /[*~[\]]|(?<![a-z\d])_|_(?![a-z\d])/gi) <= MOST.marks &&
    most((line) => count(/^[-+*>\d.)\s]*/.exec(line)?.[0] ?? '', />|[-+*.)]\s/g)) <= MOST.nesting &&
    most((line) => count(line, /\|/g)) * lines.length <= MOST.cells
  );
}

const Piece = memo(function Piece({ text }: { text: string }): ReactNode {
  if (spentMs > PARSING_MS || !isTame(text)) return <p className="verbatim">{text}</p>;
  const startedAt = performance.now();
  const parsed = parse({ children: text, remarkPlugins: PLUGINS, components: COMPONENTS });
  setTimeout(() => (spentMs = 0));
  spentMs += performance.now() - startedAt;
  return parsed;
});

export function Markdown({ text }: { text: string }): ReactNode {
  return (
    <div className="markdown">
      {piecesOf(text).map((piece, index) => (
        <ErrorBoundary key={index} fallback={<p className="verbatim">{piece}</p>}>
          <Piece text={piece} />
        </ErrorBoundary>
      ))}
    </div>
  );
}
