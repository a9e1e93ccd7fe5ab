// Lines of text whose only escape sequences are styles: making them from a screen, and wrapping them.
import type { Run } from '../../protocol/screen.js';
import { printable } from '../io/printable.js';
import { textWidth } from '../io/text-width.js';

const RESET = '\x1b[0m';
const ATTRIBUTES: Partial<Record<string, number>> = {
  ...{ bold: 1, dim: 2, italic: 3, underline: 4, inverse: 7, strikethrough: 9 },
};

// eslint-disable-next-line no-control-regex -- it matches styles
const STYLE_OR_CHARACTER = /\x1b\[[\d;]*m|./gsu;

/** For each style that `util.styleText` begins, the code that ends it. */
function endOf(code: number): number {
  if (code >= 30) return 39;
  return code === 1 ? 22 : code + 20;
}

function colourCode(colour: Run['fg'], base: 30 | 40): string | undefined {
  if (typeof colour === 'number') {
    if (colour >= 16) return `${base + 8};5;${colour}`;
    return String(colour < 8 ? base + colour : base + 52 + colour);
  }
  const rgb = colour?.match(/[0-9a-f]{2}/gi)?.map((part) => parseInt(part, 16));
  return rgb && `${base + 8};2;${rgb.join(';')}`;
}

function cut(text: string, width: number): string {
  let kept = '';
  for (const character of text) {
    if ((width -= textWidth(character)) < 0) break;
    kept += character;
  }
  return kept;
}

/** Draws a row of a screen, cut off at `width`. */
export function styledRow(runs: Run[], width: number, coloured: boolean): string {
  let line = '';
  for (const run of runs) {
    if (width <= 0) break;
    const { fg, bg, attributes = [] } = run;
    const hidden = attributes.includes('invisible');
    const text = cut(hidden ? ' '.repeat(run.width) : printable(run.text), width);
    const codes = [
      ...attributes.map((attribute) => ATTRIBUTES[attribute]),
      ...(coloured ? [colourCode(fg, 30), colourCode(bg, 40)] : []),
    ].filter(Boolean);
    line += codes.length > 0 ? codes.map((code) => `\x1b[${code}m`).join('') + text + RESET : text;
    width -= Math.max(run.width, textWidth(text));
  }
  return line;
}

/** Wraps at spaces where it can, and drops no character. Styles continue on the next row. */
export function wrap(line: string, width: number): string[] {
  if (line.length * 2 <= width && !line.includes('\t')) return [line];
  const rows: string[] = [];
  let [row, used, open]: [string, number, number[]] = ['', 0, []];
  let space: { at: number; used: number; open: number[] } | undefined;
  for (const [token] of line.replaceAll('\t', '    ').matchAll(STYLE_OR_CHARACTER)) {
    if (token.startsWith('\x1b')) {
      const code = parseInt(token.slice(2)) || 0;
      const ends = code === 0 || code === 39 || (code >= 22 && code < 30);
      open = ends ? open.filter((each) => code !== 0 && endOf(each) !== code) : [...open, code];
      row += token;
      continue;
    }
    const cells = textWidth(token);
    while (used > 0 && used + cells > width) {
      const end = space ?? { at: row.length, used, open };
      rows.push(row.slice(0, end.at) + (end.open.length > 0 ? RESET : ''));
      row = end.open.map((code) => `\x1b[${code}m`).join('') + row.slice(end.at);
      [used, space] = [used - end.used, undefined];
    }
    row += token;
    used += cells;
    if (token === ' ' && used > width / 2) space = { at: row.length, used, open };
  }
  return [...rows, row];
}
