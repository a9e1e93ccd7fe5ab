// Shows the rows of a file or a diff, with syntax colours and line numbers.
//
// All the text is in the page, so the browser can find, select and anchor it. In a long text, a
// block stays one text node until it is scrolled to.
import {
  createContext,
  memo,
  useContext,
  useMemo,
  useState,
  type CSSProperties,
  type ReactNode,
} from 'react';
import { Button } from './button.js';
import { blocksOf, colorBlock, newKeyMaker, type CodeBlock, type CodeRow } from './code-rows.js';
import { renderTokens } from './code.js';
import { escapeInvisible, pluralize } from './format.js';
import type { Token } from './syntax.js';
import { useSeen } from './use-seen.js';

const ROWS_PER_PAGE = 50_000;

/** Up to this many rows are all rendered at once. */
const EAGER_ROWS = 1000;

/** Laying out a long line is slow, so it starts cut off, and is revealed in steps. */
const LINE_LENGTH = { first: 5000, step: 100_000 };

const MARKERS = { added: '+', removed: '-', context: ' ', hunk: '', remark: '' };

/** Renders what belongs under a row, such as comments. */
export const UnderRow = createContext<((row: CodeRow) => ReactNode) | undefined>(undefined);

/** Emoji and some scripts need their joiners and variation selectors. */
function escapeInFile(text: string): string {
  return text.replace(/[^\ufe00-\ufe0f\u200c-\u200d]+/gu, escapeInvisible);
}

/** A diff is read in order to approve it, so every invisible character in it is shown. */
function escaperOf({ kind }: CodeRow): (text: string) => string {
  return (text) => (kind ? escapeInvisible : escapeInFile)(text.replaceAll('\r', '␍'));
}

function plainTextOf(row: CodeRow): string {
  const marker = row.kind ? MARKERS[row.kind] : '';
  return `${marker}${escaperOf(row)(row.text.slice(0, LINE_LENGTH.first))}\n`;
}

function Row({ row, tokens }: { row: CodeRow; tokens?: Token[] }): ReactNode {
  const { text, kind, oldLine, newLine } = row;
  const [length, setLength] = useState(LINE_LENGTH.first);
  const marker = kind && MARKERS[kind];
  const under = useContext(UnderRow)?.(row);
  return (
    <>
      <div className={`code-row ${kind ?? ''}`} data-old={oldLine} data-new={newLine}>
        {marker && <span className="marker">{marker}</span>}
        {renderTokens(tokens ?? [{ text: text.slice(0, length) }], escaperOf(row))}
        {text.length > length && (
          <button
            type="button"
            className="line-rest"
            data-repeats
            onClick={() => setLength(length + LINE_LENGTH.step)}
          >
            Show more: {pluralize(text.length - length, 'character')} left
          </button>
        )}
        {'\n'}
      </div>
      {under}
    </>
  );
}

interface BlockProps {
  block: CodeBlock;
  language?: string;
  lazy: boolean;
}

/** Compares content, since a changed file has all new rows, and most of its blocks are as before. */
function isSameBlock(before: BlockProps, after: BlockProps): boolean {
  const isSameRows = (some: CodeRow[], others: CodeRow[]): boolean =>
    some.length === others.length &&
    some.every(({ text, kind, oldLine, newLine }, at) => {
      const other = others[at];
      return (
        text === other?.text &&
        kind === other.kind &&
        oldLine === other.oldLine &&
        newLine === other.newLine
      );
    });
  return (
    before.language === after.language &&
    before.lazy === after.lazy &&
    isSameRows(before.block.rows, after.block.rows) &&
    isSameRows(before.block.leadIn, after.block.leadIn)
  );
}

const Block = memo(function Block({ block, language, lazy }: BlockProps): ReactNode {
  const [target, seen] = useSeen<HTMLDivElement>();
  const { rows, leadIn } = block;
  // Rows above may only have renumbered this block, which needs no new colours.
  const source = [...leadIn, ...rows].map(({ kind, text }) => `${kind} ${text}`).join('\n');
  const [colors, setColors] = useState<{ source: string; tokens: (Token[] | undefined)[] }>();
  if (seen && language && colors?.source !== source) {
    const byRow = colorBlock(block, language);
    setColors({ source, tokens: rows.map((row) => byRow.get(row)) });
  }
  const tokens = colors?.source === source ? colors.tokens : [];
  const keyOf = newKeyMaker();
  const isPlain = lazy && !seen;
  return (
    <div
      ref={target}
      className={`code-block ${lazy ? 'lazy' : ''} ${isPlain ? 'plain' : ''}`}
      style={{ containIntrinsicBlockSize: `auto ${rows.length}lh` }}
    >
      {isPlain
        ? rows.map(plainTextOf).join('')
        : rows.map((row, at) => <Row key={keyOf(row)} row={row} tokens={tokens[at]} />)}
    </div>
  );
}, isSameBlock);

interface Props {
  rows: CodeRow[];
  language?: string;
  /** Leave it off if the numbers may count from the start of an excerpt. */
  numbered?: boolean;
  /** Set if an ancestor scrolls the rows. Otherwise they are focusable, and scroll themselves. */
  fills?: boolean;
}

export function CodeLines({ rows, language, numbered, fills }: Props): ReactNode {
  const [shown, setShown] = useState(ROWS_PER_PAGE);
  const blocks = useMemo(() => blocksOf(rows.slice(0, shown)), [rows, shown]);
  const last = rows.findLast(({ oldLine, newLine }) => oldLine ?? newLine);
  const digits = String(Math.max(last?.oldLine ?? 0, last?.newLine ?? 0, 100)).length;
  const looks = [fills ? 'fills' : 'code', rows[0]?.kind && 'diff', numbered && 'numbered'];
  return (
    <>
      <div
        className={['code-lines', ...looks].filter(Boolean).join(' ')}
        // React's type does not list custom properties.
        style={{ '--digits': digits } as CSSProperties}
        tabIndex={fills ? undefined : 0}
      >
        {blocks.map((block) => (
          <Block key={block.key} {...{ block, language }} lazy={rows.length > EAGER_ROWS} />
        ))}
      </div>
      {rows.length > shown && (
        <Button onClick={() => setShown(shown + ROWS_PER_PAGE)}>
          Show more: {pluralize(rows.length - shown, 'line')} left
        </Button>
      )}
    </>
  );
}
