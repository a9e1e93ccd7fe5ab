// A screen as text in which what stands out is marked, so that a model sees which row of a menu is selected.
import type { Run } from '../../protocol/screen.js';

/** A background on fewer rows than this is no panel. */
const PANEL_ROWS = 3;

type Row = Run[];

function inkOf({ text }: Run): number {
  return text.replaceAll(' ', '').length;
}

function plainText(row: Row): string {
  return row.map(({ text }) => text).join('');
}

/** The background that a run shows. Inverse video has its foreground there. */
function groundOf({ fg, bg, attributes }: Run): string {
  return attributes?.includes('inverse') ? `inverse ${fg}` : String(bg ?? '');
}

/** The background under most of the text, as in a dialog or an editor with a theme. */
function panelOf(rows: Row[]): string | undefined {
  const grounds = new Map<string, { ink: number; rows: Set<Row> }>();
  for (const row of rows) {
    for (const run of row) {
      const ground = grounds.get(groundOf(run)) ?? { ink: 0, rows: new Set() };
      grounds.set(groundOf(run), { ink: ground.ink + inkOf(run), rows: ground.rows.add(row) });
    }
  }
  const [most] = [...grounds].sort(([, a], [, b]) => b.ink - a.ink);
  return most && most[1].rows.size >= PANEL_ROWS ? most[0] : undefined;
}

/** The colour and weight of all of a row's letters and digits, if they have but one. */
function penOf(row: Row): string | undefined {
  const pens = row
    .filter(({ text }) => /[\p{L}\p{N}]/u.test(text))
    .map(({ fg, attributes = [] }) => [fg, ...attributes].join(' ').trim());
  return pens.every((pen) => pen === pens[0]) ? pens[0] : undefined;
}

/** Some menus only colour the selected row. It is the odd one among adjacent rows whose words start in one column. */
function oddRows(rows: Row[]): Row[] {
  const lists: Row[][] = [];
  let column = -1;
  for (const row of rows) {
    const start = plainText(row).search(/[\p{L}\p{N}]/u);
    if (start !== column) lists.push([]);
    if ((column = start) >= 0) lists.at(-1)?.push(row);
  }
  return lists.flatMap((list) => {
    const pens = list.map(penOf);
    const isQuiet = (pen: string | undefined): boolean => pen === '' || pen === 'dim';
    const usual =
      pens.find((pen, at) => at > 0 && pen === pens[at - 1]) ?? pens.find(isQuiet) ?? pens[0];
    const odd = list.filter((_, at) => pens[at] !== usual);
    const [only] = odd;
    return only && odd.length === 1 && penOf(only) && !isQuiet(penOf(only)) ? odd : [];
  });
}

function marked(row: Row, standsOut: (run: Run) => boolean): string {
  const spans: { text: string; ground?: string }[] = [];
  for (const run of row) {
    const ground = standsOut(run) ? groundOf(run) : undefined;
    const last = spans.at(-1);
    if (last && last.ground === ground) last.text += run.text;
    else spans.push({ text: run.text, ground });
  }
  return spans
    .map(({ text, ground }) => (ground === undefined ? text : text.replace(/\S(?:.*\S)?/, '«$&»')))
    .join('')
    .replace(/(?<! ) +$/, '');
}

/** Colour alone counts only if the program is `choosing`, since logs and listings have colours too. */
export function markHighlights(
  rows: Row[],
  choosing: boolean,
): { text: string; hasMarks: boolean } {
  const panel = panelOf(rows);
  const hasOwnGround = (run: Run): boolean => ![panel, ''].includes(groundOf(run));
  const odd = new Set(choosing ? oddRows(rows) : []);
  const standsOut = (row: Row): ((run: Run) => boolean) =>
    odd.has(row) && !row.some(hasOwnGround) ? () => true : hasOwnGround;
  return {
    text: rows.map((row) => marked(row, standsOut(row))).join('\n'),
    hasMarks: rows.some((row) => row.filter(standsOut(row)).some(inkOf)),
  };
}
