// Draws the manual's bar charts as SVG, each from the Markdown table that it illustrates.
import { readFileSync } from 'node:fs';

// Sizes are in pixels.
const WIDTH = 860;
const LABEL_WIDTH = 430;
const BAR_WIDTH = 350;
const ROW_HEIGHT = 22;
const TITLE_HEIGHT = 48;

const [GREEN, ORANGE, BLUE, INK] = ['#2a8a4a', '#d9730d', '#3b76c4', '#24292f'];

/** Returns the rows of the page's first table whose first column is headed `head`. */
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

function text(x: number, y: number, content: string, attributes = ''): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x}" y="${y}"${attributes}>${escaped}</text>`;
}

function barChart(title: string, bars: Bar[], { digits = 0, referenceLine = 0 } = {}): string {
  const longest = Math.max(...bars.map(({ value }) => value));
  const lengthOf = (value: number): number => Math.round((value / longest) * BAR_WIDTH);
  const height = TITLE_HEIGHT + bars.length * ROW_HEIGHT + 12;
  const rows = bars.flatMap(({ label, value, colour }, index) => {
    const y = TITLE_HEIGHT + index * ROW_HEIGHT;
    return [
      text(LABEL_WIDTH - 10, y + 12, label, ' text-anchor="end"'),
      `<rect x="${LABEL_WIDTH}" y="${y}" width="${lengthOf(value)}" height="15" fill="${colour}"/>`,
      text(LABEL_WIDTH + BAR_WIDTH + 55, y + 12, value.toFixed(digits), ' text-anchor="end"'),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13" fill="${INK}">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(16, 28, title, ' font-size="15" font-weight="bold"'),
    ...rows,
    ...(referenceLine
      ? [
          `<path d="M${LABEL_WIDTH + lengthOf(referenceLine)} ${TITLE_HEIGHT - 6}V${height - 12}" stroke="${INK}"/>`,
        ]
      : []),
    '</svg>\n',
  ].join('\n');
}

function speedChart(): string {
  const bars = rowsOf('docs/performance.md', 'Work').map(([label, measured, target, met]) => {
    const [, side, limit] = /(least|most|under) ([\d.]+)/.exec(target) ?? [];
    const ratio = parseFloat(measured) / Number(limit);
    const value = side === 'least' ? ratio : 1 / ratio;
    return { label, value, colour: met === 'Yes' ? GREEN : ORANGE };
  });
  return barChart(
    'Speed as a multiple of the target (the vertical line). Longer is better.',
    bars,
    {
      digits: 2,
      referenceLine: 1,
    },
  );
}

function faultsChart(): string {
  const bars = rowsOf('docs/reliability.md', 'Fault').map(([label, times]) => ({
    label,
    value: Number(times),
    colour: BLUE,
  }));
  return barChart('Faults injected in one run', bars);
}

export function charts(): [path: string, text: string][] {
  return [
    ['docs/images/speed.svg', speedChart()],
    ['docs/images/faults.svg', faultsChart()],
  ];
}
