// Generates output that redraws itself as real programs do, and renders it with xterm as a reference.
import xterm from '@xterm/headless';
import { Unicode11Addon } from '@xterm/addon-unicode11';
import fc from 'fast-check';

const CSI = '\x1b[';

/** Returns the scrollback and screen as lines without trailing spaces. */
export function emulatedLines(bytes, { rows, cols }, { joined = true } = {}) {
  const options = { rows, cols, scrollback: 100_000, allowProposedApi: true, logLevel: 'off' };
  const terminal = new xterm.Terminal(options);
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = '11';
  // The public `write` waits for a timer.
  terminal._core.writeSync(bytes);
  const { active } = terminal.buffer;
  let text = '';
  for (let index = 0; index < active.length; index++) {
    const row = active.getLine(index);
    text += `${index === 0 || (joined && row.isWrapped) ? '' : '\n'}${row.translateToString(true)}`;
  }
  terminal.dispose();
  return linesOf(text);
}

export function linesOf(text) {
  return text
    .trimEnd()
    .split('\n')
    .map((line) => line.trimEnd());
}

/** Each draws `next` over a frame of `height` rows, and leaves the cursor below it. */
const STYLES = {
  eraseUpwards: (height, next) =>
    `${CSI}2K${`${CSI}1A${CSI}2K`.repeat(height)}${CSI}G${next.join('')}`,
  eraseBelow: (height, next) => `${CSI}${height}A${CSI}J${next.join('')}`,
  previousLine: (height, next) => `${CSI}${height}F${CSI}0J${next.join('')}`,
  reverseIndex: (height, next) => `${'\x1bM'.repeat(height)}\r${CSI}J${next.join('')}`,
  deleteLines: (height, next) => `${CSI}${height}A${CSI}${height}M${next.join('')}`,
};

export const size = fc.record({
  rows: fc.integer({ min: 14, max: 20 }),
  cols: fc.integer({ min: 12, max: 30 }),
});

const word = fc.constantFrom(
  'a',
  'word',
  '50%',
  'é',
  'e\u0301',
  '漢字',
  '🙂',
  '━━',
  `${CSI}1mb${CSI}m`,
);
const words = (maxLength) => fc.array(word, { maxLength }).map((all) => all.join('.'));

/** At most three rows at the minimum width. */
const line = words(5).map((text) => `${text}\r\n`);
const shortLine = words(2);

function heightOf(lines, cols) {
  const rows = emulatedLines(`${lines.join('')}.`, { rows: 50, cols }, { joined: false });
  return rows.length - 1;
}

/** A display whose lines may wrap, with lines that stay printed above it. */
const erasing = fc
  .tuple(
    fc.constantFrom(...Object.values(STYLES)),
    fc.array(
      fc.tuple(fc.array(line, { maxLength: 1 }), fc.array(line, { minLength: 1, maxLength: 3 })),
      {
        minLength: 1,
        maxLength: 6,
      },
    ),
  )
  .map(([style, frames]) => ({ cols }) => {
    let height = 0;
    return frames.reduce((output, [staying, frame]) => {
      const next = [...staying, ...frame];
      output += height > 0 ? style(height, next) : next.join('');
      height = heightOf(frame, cols);
      return output;
    }, '');
  });

/** Each row is erased or overwritten in turn, and a warning pushes the display down. */
const overwriting = fc
  .tuple(
    fc.constantFrom(
      (text) => `${CSI}2K${text}`,
      (text) => `\r${text}${CSI}K`,
    ),
    fc.array(fc.tuple(fc.option(shortLine), shortLine, shortLine, shortLine), { maxLength: 6 }),
  )
  .map(
    ([draw, frames]) =>
      () =>
        frames
          .map((rows) => rows.flatMap((row) => (row === null ? [] : `${draw(row)}\r\n`)).join(''))
          .join(`${CSI}3A`),
  );

/** One row at a time, as docker does. */
const updating = fc
  .array(fc.tuple(fc.integer({ min: 1, max: 3 }), shortLine), { maxLength: 8 })
  .map((updates) => () => {
    const update = ([up, text]) => `${CSI}${up}A${CSI}2K\r${text}\r${CSI}${up}B`;
    return `1\r\n2\r\n3\r\n${updates.map(update).join('')}`;
  });

/** Saves and restores the cursor. Reserves rows first, since a saved position does not scroll. */
const restoring = fc
  .tuple(
    fc.constantFrom(['\x1b7', '\x1b8'], [`${CSI}s`, `${CSI}u`]),
    fc.array(fc.array(line, { maxLength: 2 }), { maxLength: 5 }),
  )
  .map(([[save, restore], frames]) => () => {
    const drawn = frames.map((frame) => `${restore}${CSI}J${frame.join('')}`);
    return `${'\r\n'.repeat(7)}${CSI}7A${save}${drawn.join('')}`;
  });

const plain = fc.array(line, { maxLength: 40, size: 'max' }).map((lines) => () => lines.join(''));

/** The output of several programs in sequence, with a terminal size. */
export const redrawing = fc
  .tuple(
    size,
    fc.array(fc.oneof(plain, erasing, overwriting, updating, restoring), { maxLength: 5 }),
  )
  .map(([size, programs]) => ({ size, output: programs.map((draw) => draw(size)).join('') }));

/** A POSIX script that redraws three lines `frames` times, and prints a warning above them halfway. */
export const pulling = (frames) =>
  `i=1; while [ $i -le ${frames} ]; do [ $i = 1 ] || printf "\\033[3A"; ` +
  `[ $i = ${frames / 2} ] && printf "\\033[2KWARNING: a checksum differs\\n"; ` +
  `for layer in a b c; do printf "\\033[2Klayer %s: pulling, %d%%\\n" $layer $((i * 100 / ${frames})); done; ` +
  'i=$((i + 1)); done';

export const LAST_FRAME = `WARNING: a checksum differs\n${[...'abc'].map((layer) => `layer ${layer}: pulling, 100%\n`).join('')}`;
