// Renders one row of a grid as text, as styled runs, or as ANSI.
import type { Run } from '../../protocol/screen.js';
import { sgrOf, styleOf, VISIBLE_BG } from './pens.js';
import type { XtermLine, Pen } from './xterm-internals.js';

interface Span extends Pen {
  text: string;
  width: number;
  /** The cells were erased or never written, which differs from containing spaces. */
  empty: boolean;
}

/** Groups cells by style, without trailing blanks. `splitEmpty` separates empty cells from text. */
function spansOf(line: XtermLine, cols: number, splitEmpty: boolean): Span[] {
  const spans: Span[] = [];
  let end = Math.min(cols, line.length);
  const isUnstyledEmpty = (col: number): boolean =>
    line.getWidth(col) === 1 && !line.getString(col) && !line.getFg(col) && !line.getBg(col);
  while (end > 0 && isUnstyledEmpty(end - 1)) end--;
  for (let col = 0, span: Span | undefined; col < end;) {
    const content = line.getString(col);
    const width = content ? Math.max(1, line.getWidth(col)) : 1;
    const [fg, bg, empty] = [line.getFg(col), line.getBg(col) & VISIBLE_BG, content === ''];
    if (span?.fg !== fg || span.bg !== bg || (splitEmpty && span.empty !== empty)) {
      spans.push((span = { fg, bg, empty, text: '', width: 0 }));
    }
    span.text += content || ' ';
    span.width += width;
    col += width;
  }
  return spans;
}

export function rowText(line: XtermLine, cols: number): string {
  const text = line.translateToString(true, 0, cols);
  let end = text.length;
  while (text[end - 1] === ' ') end--;
  return text.slice(0, end);
}

export function rowRuns(line: XtermLine, cols: number): Run[] {
  return spansOf(line, cols, false).map((span) => ({
    text: span.text,
    width: span.width,
    ...styleOf(span),
  }));
}

/**
 * Draws the line on an empty row, and resets the style. `filled` pads to the last column, so that
 * the next character wraps as it did in the emulator.
 */
export function rowAnsi(line: XtermLine, cols: number, filled: boolean): string {
  const spans = spansOf(line, cols, true);
  const width = spans.reduce((sum, span) => sum + span.width, 0);
  let pen: Pen = { fg: 0, bg: 0 };
  let ansi = '';
  for (const span of spans) {
    if (span.fg !== pen.fg || span.bg !== pen.bg) ansi += sgrOf((pen = span));
    const erased = span.bg ? `\x1b[${span.width}X` : '';
    ansi += span.empty && !filled ? `${erased}\x1b[${span.width}C` : span.text;
  }
  if (pen.fg || pen.bg) ansi += '\x1b[0m';
  return filled ? ansi + ' '.repeat(Math.max(0, cols - width)) : ansi;
}
