// Renders a screen as text with its highlights marked, so that a model can see which row of a menu
// is selected.
import type { Run } from '../../protocol/screen.js';

/** A background must cover at least this many rows to count as the screen's main background. */
const MAIN_BACKGROUND_ROWS = 3;

type Row = Run[];

function visibleLength({ text }: Run): number {
  return text.replaceAll(' ', '').length;
}

function plainText(row: Row): string {
  return row.map(({ text }) => text).join('');
}

/** The background that a run displays. In inverse video, that is its foreground colour. */
function backgroundOf({ fg, bg, attributes }: Run): string {
  return attributes?.includes('inverse') ? `inverse ${fg}` : String(bg ?? '');
}

/**
 * The background behind most of the text, as in a dialog or a themed editor. It is no highlight.
 */
function mainBackgroundOf(rows: Row[]): string | undefined {
  const backgrounds = new Map<string, { length: number; rows: Set<Row> }>();
  for (const row of rows) {
    for (const run of row) {
      const background = backgrounds.get(backgroundOf(run)) ?? { length: 0, rows: new Set() };
      backgrounds.set(backgroundOf(run), {
        length: background.length + visibleLength(run),
        rows: background.rows.add(row),
      });
    }
  }
  const [largest] = [...backgrounds].sort(([, a], [, b]) => b.length - a.length);
  return largest && largest[1].rows.size >= MAIN_BACKGROUND_ROWS ? largest[0] : undefined;
}

/** The colour and attributes of a row's letters and digits, or undefined if they vary. */
function styleOf(row: Row): string | undefined {
  const styles = row
    .filter(({ text }) => /[\p{L}\p{N}]/u.test(text))
    .map(({ fg, attributes = [] }) => [fg, ...attributes].join(' ').trim());
  return styles.every((style) => style === styles[0]) ? styles[0] : undefined;
}

/**
 * Finds selected rows in menus that only colour them. A list is a run of adjacent rows whose text
 * starts in the same column, and its selected row is the only one with a different style.
 */
function selectedByColour(rows: Row[]): Row[] {
  const lists: Row[][] = [];
  let column = -1;
  for (const row of rows) {
    const start = plainText(row).search(/[\p{L}\p{N}]/u);
    if (start !== column) lists.push([]);
    if ((column = start) >= 0) lists.at(-1)?.push(row);
  }
  return lists.flatMap((list) => {
    const styles = list.map(styleOf);
    const isPlain = (style: string | undefined): boolean => style === '' || style === 'dim';
    const usual =
      styles.find((style, at) => at > 0 && style === styles[at - 1]) ??
      styles.find(isPlain) ??
      styles[0];
    const outliers = list.filter((_, at) => styles[at] !== usual);
    const [only] = outliers;
    return only && outliers.length === 1 && styleOf(only) && !isPlain(styleOf(only))
      ? outliers
      : [];
  });
}

function markRow(row: Row, isHighlighted: (run: Run) => boolean): string {
  const spans: { text: string; background?: string }[] = [];
  for (const run of row) {
    const background = isHighlighted(run) ? backgroundOf(run) : undefined;
    const last = spans.at(-1);
    if (last && last.background === background) last.text += run.text;
    else spans.push({ text: run.text, background });
  }
  return spans
    .map(({ text, background }) =>
      background === undefined ? text : text.replace(/\S(?:.*\S)?/, '«$&»'),
    )
    .join('')
    .replace(/(?<! ) +$/, '');
}

/**
 * Text colour alone counts only if `awaitsInput` is true, since logs and listings use colour too.
 */
export function markHighlights(
  rows: Row[],
  awaitsInput: boolean,
): { text: string; hasMarks: boolean } {
  const mainBackground = mainBackgroundOf(rows);
  const hasOwnBackground = (run: Run): boolean => ![mainBackground, ''].includes(backgroundOf(run));
  const outliers = new Set(awaitsInput ? selectedByColour(rows) : []);
  const isHighlighted = (row: Row): ((run: Run) => boolean) =>
    outliers.has(row) && !row.some(hasOwnBackground) ? () => true : hasOwnBackground;
  return {
    text: rows.map((row) => markRow(row, isHighlighted(row))).join('\n'),
    hasMarks: rows.some((row) => row.filter(isHighlighted(row)).some(visibleLength)),
  };
}
