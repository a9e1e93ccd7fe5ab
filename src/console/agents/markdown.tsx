// Renders an agent's Markdown. HTML stays text and an image becomes a link, so nothing is fetched.
import { memo, type ReactNode } from 'react';
import parse, { type Components, type ExtraProps } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Code, ColoredCode } from '../components/code.js';
import { ErrorBoundary } from '../components/states.js';

/** A message is parsed in pieces of about this length, so only the last is reparsed as it grows. */
const PIECE_LENGTH = 2000;

/** Parsing time is quadratic in each of these. A piece past any limit is shown as plain text. */
const LIMITS = { length: 16 << 10, marks: 600, nesting: 40, cells: 10_000 };

/** Once one render has spent this long parsing, further pieces are shown as plain text too. */
const PARSE_BUDGET_MS = 2000;

let spentMs = 0;

const PLUGINS = [remarkGfm];

/** Only a URL with a safe scheme becomes a link. */
export function Link({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^(?:https?:\/\/|mailto:)/i.test(href ?? '')) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

function CodeFence({ node, children }: ExtraProps & { children?: ReactNode }): ReactNode {
  const [code] = node?.children ?? [];
  if (code?.type !== 'element') return <Code>{children}</Code>;
  const language = /^language-([\w+#-]+)/.exec(String(code.properties.className))?.[1];
  const [content] = code.children;
  if (!language || content?.type !== 'text') return <Code>{children}</Code>;
  return <ColoredCode text={content.value} language={language} />;
}

const COMPONENTS: Components = {
  a: Link,
  img: ({ src, alt }) => <Link href={src}>Image: {alt || src}</Link>,
  pre: CodeFence,
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  h1: 'h2',
};

/** Splits only before a paragraph that is outside any list, quote or code fence. */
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

function isCheapToParse(text: string): boolean {
  if (text.length > LIMITS.length) return false;
  const lines = text.split('\n');
  const count = (within: string, pattern: RegExp): number => within.match(pattern)?.length ?? 0;
  const maxPerLine = (measure: (line: string) => number): number => Math.max(...lines.map(measure));
  return (
    count(text, /[*~[\]]|(?<![a-z\d])_|_(?![a-z\d])/gi) <= LIMITS.marks &&
    maxPerLine((line) => count(/^[-+*>\d.)\s]*/.exec(line)?.[0] ?? '', />|[-+*.)]\s/g)) <=
      LIMITS.nesting &&
    maxPerLine((line) => count(line, /\|/g)) * lines.length <= LIMITS.cells
  );
}

const Piece = memo(function Piece({ text }: { text: string }): ReactNode {
  if (spentMs > PARSE_BUDGET_MS || !isCheapToParse(text)) return <p className="verbatim">{text}</p>;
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
