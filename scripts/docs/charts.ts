// The manual's charts, each drawn from a table on its own page.
import { readFileSync } from 'node:fs';

const [WIDTH, LABELS, BARS, ROW, TOP] = [860, 430, 350, 22, 48];
const [GREEN, ORANGE, BLUE, INK] = ['#2a8a4a', '#d9730d', '#3b76c4', '#24292f'];

/** The body of the first table whose first column is headed `head`. */
function rowsOf(page: string, head: string): string[][] {
  const lines = readFileSync(page, 'utf8').split('\n');
  const cellsOf = (line: string): string[] =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.replaceAll('`', '').trim());
  const start = lines.findIndex((line) => cellsOf(line)[0] === head);
  if (start < 0) throw new Error(`${page} has no table headed ${head}`);
  return lines.slice(start + 2, lines.indexOf('', start)).map(cellsOf);
}

interface Bar {
  label: string;
  value: number;
  colour: string;
}

function text(x: number, y: number, words: string, more = ''): string {
  const escaped = words.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x}" y="${y}"${more}>${escaped}</text>`;
}

function barChart(title: string, bars: Bar[], { digits = 0, line = 0 } = {}): string {
  const most = Math.max(...bars.map(({ value }) => value));
  const lengthOf = (value: number): number => Math.round((value / most) * BARS);
  const height = TOP + bars.length * ROW + 12;
  const rows = bars.flatMap(({ label, value, colour }, index) => {
    const y = TOP + index * ROW;
    return [
      text(LABELS - 10, y + 12, label, ' text-anchor="end"'),
      `<rect x="${LABELS}" y="${y}" width="${lengthOf(value)}" height="15" fill="${colour}"/>`,
      text(LABELS + BARS + 55, y + 12, value.toFixed(digits), ' text-anchor="end"'),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13" fill="${INK}">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(16, 28, title, ' font-size="15" font-weight="bold"'),
    ...rows,
    ...(line
      ? [`<path d="M${LABELS + lengthOf(line)} ${TOP - 6}V${height - 12}" stroke="${INK}"/>`]
      : []),
    '</svg>\n',
  ].join('\n');
}

function speedChart(): string {
  const bars = rowsOf('docs/performance.md', 'Work').map(([label, measured, target, met]) => {
    const [, side, limit] = /(least|most|under) ([\d.]+)/.exec(target) ?? [];
    const share = parseFloat(measured) / Number(limit);
    const value = side === 'least' ? share : 1 / share;
    return { label, value, colour: met === 'Yes' ? GREEN : ORANGE };
  });
  return barChart('Speed as a multiple of the target, which is the line. Longer is better.', bars, {
    digits: 2,
    line: 1,
  });
}

function faultsChart(): string {
  const bars = rowsOf('docs/reliability.md', 'Fault').map(([label, times]) => ({
    label,
    value: Number(times),
    colour: BLUE,
  }));
  return barChart('The faults of one campaign', bars);
}

export function charts(): [path: string, text: string][] {
  return [
    ['docs/images/speed.svg', speedChart()],
    ['docs/images/faults.svg', faultsChart()],
  ];
}
