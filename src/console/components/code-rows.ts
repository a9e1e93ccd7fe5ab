// The rows of a file or a diff, and the blocks in which they are coloured and rendered.
import { colorLines, type Token } from './syntax.js';

export interface CodeRow {
  /** Without a diff's marker. */
  text: string;
  /** Absent in a file. A `hunk` is a hunk's header, and a `remark` is any other line about the diff. */
  kind?: 'added' | 'removed' | 'context' | 'hunk' | 'remark';
  oldLine?: number;
  newLine?: number;
}

export interface CodeBlock {
  /** Depends on the content, so that an edit leaves the elements of other blocks in place. */
  key: string;
  rows: CodeRow[];
  /** Earlier rows, from which the grammar learns that the block starts in a comment or a string. */
  leadIn: CodeRow[];
}

const BLOCK = { minRows: 50, maxRows: 400, maxLength: 24 << 10 };
const LEAD_IN = { maxRows: 100, maxLength: 6 << 10 };

/** About one row in this many may start a block. */
const BOUNDARY_ODDS = 64;

/** Each line starts with its unified-diff marker. Rows are numbered if their hunk's header is. */
export function rowsOfDiff(lines: string[]): CodeRow[] {
  let next: { old: number; new: number } | undefined;
  return lines.map((line): CodeRow => {
    const text = line.slice(1);
    if (line.startsWith('+')) return { kind: 'added', text, newLine: next && next.new++ };
    if (line.startsWith('-')) return { kind: 'removed', text, oldLine: next && next.old++ };
    if (line.startsWith(' ') || line === '')
      return { kind: 'context', text, oldLine: next && next.old++, newLine: next && next.new++ };
    if (!line.startsWith('@@')) return { kind: 'remark', text: line };
    const [, oldStart, newStart] = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line) ?? [];
    next = oldStart ? { old: Number(oldStart), new: Number(newStart) } : undefined;
    return { kind: 'hunk', text: line };
  });
}

function hashOf(text: string): number {
  let hash = 0x811c_9dc5;
  for (let at = 0; at < Math.min(text.length, 200); at++)
    hash = Math.imul(hash ^ text.charCodeAt(at), 0x0100_0193);
  return hash >>> 8;
}

/** Returns a function that makes a distinct key of a row's text, even if the text repeats. */
export function newKeyMaker(): (row: CodeRow) => string {
  const counts = new Map<number, number>();
  return ({ text }) => {
    const hash = hashOf(text);
    const count = counts.get(hash) ?? 0;
    counts.set(hash, count + 1);
    return `${hash} ${count}`;
  };
}

/** Starts at the top, or at the least indented paragraph, which is likely outside any comment. */
function leadInOf(rows: CodeRow[], start: number): CodeRow[] {
  let [best, leastIndent, length] = [start, Infinity, 0];
  for (let at = start; at >= start - LEAD_IN.maxRows && length <= LEAD_IN.maxLength; at--) {
    if (at === 0) return rows.slice(0, start);
    const [previous = '', text = ''] = [rows[at - 1]?.text, rows[at]?.text];
    const indent = text.search(/\S/);
    if (previous.trim() === '' && indent >= 0 && indent < leastIndent)
      [best, leastIndent] = [at, indent];
    length += previous.length + 1;
  }
  return rows.slice(best, start);
}

export function blocksOf(rows: CodeRow[]): CodeBlock[] {
  const isOneBlock =
    rows.length <= BLOCK.maxRows &&
    rows.reduce((sum, { text }) => sum + text.length + 1, 0) <= BLOCK.maxLength;
  if (isOneBlock) return [{ key: 'first', rows, leadIn: [] }];
  const keyOf = newKeyMaker();
  let block: CodeBlock = { key: 'first', rows: [], leadIn: [] };
  const blocks = [block];
  let length = 0;
  for (const [at, row] of rows.entries()) {
    const count = block.rows.length;
    const isFull = count >= BLOCK.maxRows || length + row.text.length > BLOCK.maxLength;
    const isBoundary = count >= BLOCK.minRows && hashOf(row.text) % BOUNDARY_ODDS === 0;
    if (count > 0 && (isFull || isBoundary)) {
      block = { key: keyOf(row), rows: [], leadIn: leadInOf(rows, at) };
      blocks.push(block);
      length = 0;
    }
    block.rows.push(row);
    length += row.text.length + 1;
  }
  return blocks;
}

/** Colours each side of each hunk on its own, since only those are runs of real source. */
export function colorBlock(
  { rows, leadIn }: CodeBlock,
  language: string,
): Map<CodeRow, Token[] | undefined> {
  const hunks: CodeRow[][] = [[]];
  for (const row of [...leadIn, ...rows]) {
    if (row.kind === 'hunk') hunks.push([]);
    else if (row.kind !== 'remark') hunks.at(-1)?.push(row);
  }
  const tokens = new Map<CodeRow, Token[] | undefined>();
  const color = (side: CodeRow[]): void => {
    const lines = side.map(({ text }) => text);
    const colored = colorLines(lines, language);
    side.forEach((row, at) => tokens.set(row, colored[at]));
  };
  for (const hunk of hunks) {
    if (hunk.some(({ kind }) => kind === 'removed'))
      color(hunk.filter(({ kind }) => kind !== 'added'));
    color(hunk.filter(({ kind }) => kind !== 'removed'));
  }
  return tokens;
}
