import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readPage } from '../../../src/terminal/output/output-page.js';
import { renderExcerpt } from '../../../src/vt/text/excerpt.js';
import { LineRenderer, textOf } from '../../../src/vt/text/line-renderer.js';
import { emulatedLines, linesOf, redrawing } from '../../support/redrawing.js';
import { FEWER, joined, logOf, mutated, output } from '../../support/fuzz-inputs.js';

const CSI = '\x1b[';

const sizesOf = (size) => [{ cursor: 0, ...size }];

function render(output, size) {
  return textOf(new LineRenderer(Infinity, sizesOf(size)).push(Buffer.from(output)).render().lines);
}

function sourceOf(output, size, more) {
  return { log: logOf(Buffer.from(output)), finished: true, sizesIn: () => sizesOf(size), ...more };
}

/** Reads pages until the cursor stops advancing. */
function readPages(source, cursor, maxBytes) {
  for (let text = ''; ;) {
    const page = readPage(source, { cursor, format: 'text' }, maxBytes);
    text += page.text;
    if (page.range.end === cursor) return { text, partial: page.partial, cursor };
    cursor = page.range.end;
  }
}

const csi = (finals, ...counts) =>
  fc
    .tuple(fc.constantFrom(...counts), fc.constantFrom(...finals))
    .map(([count, final]) => `${CSI}${count}${final}`);

/** Any relative move, in any order. */
const move = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.constantFrom('a', 'bcd', 'efghijklm', 'é', '\r\n', '\r\n', '\r', '\b'),
  },
  csi('ABCDEFG', '', 0, 1, 2, 3),
  csi('@PX', '', 2),
  csi('K', '', 1, 2),
  fc.constantFrom(`${CSI}J`, '\x1bM', '\x1bD', '\x1bE'),
);

describe('text that is redrawn', () => {
  it('is what xterm has in its scrollback and on its screen', () =>
    fc.assert(
      fc.property(redrawing, ({ output, size }) => {
        expect(linesOf(render(output, size))).toEqual(emulatedLines(output, size));
      }),
      FEWER,
    ));

  it("has xterm's rows after any relative moves that stay on the screen", () => {
    const size = { rows: 300, cols: 12 };
    const start = '.\r\n'.repeat(130);
    const rowsOf = (lines) => lines.flatMap((line) => line.match(/.{1,12}/g) ?? '');
    // The frames of an overwide progress bar collapse to one line here, but not in xterm.
    const isWideBar = (moves) =>
      /[a-mé]\r(?!\n)/.test(moves.replaceAll(/\x1b\[\d*[@PXKJCDG]|[\b]/g, '')); // eslint-disable-line no-control-regex -- they are moves
    fc.assert(
      fc.property(joined(move, 40), (moves) => {
        fc.pre(!isWideBar(moves));
        const filled = (rows) => rows.map((row) => row.trimEnd()).filter(Boolean);
        expect(filled(rowsOf(render(start + moves, size).split('\n')))).toEqual(
          filled(emulatedLines(start + moves, size, { joined: false })),
        );
      }),
      FEWER,
    );
  });

  it('is the same in pages of any size that holds a line', () =>
    fc.assert(
      fc.property(redrawing, fc.integer({ min: 100, max: 600 }), ({ output, size }, maxBytes) => {
        expect(readPages(sourceOf(output, size), 0, maxBytes).text).toBe(render(output, size));
      }),
      FEWER,
    ));

  it('is the same in pages after any moves at all', () => {
    const size = { rows: 6, cols: 12 };
    const wild = fc.constantFrom(
      ...['\x1b7', '\x1b8', `${CSI}H`, `${CSI}6;3H`, `${CSI}2J`, `${CSI}L`, `${CSI}M`, `${CSI}9A`],
      ...['\x1b]133;A\x07', `${CSI}?1049h`, '漢', '\t'],
    );
    const piece = joined(fc.oneof({ weight: 4, arbitrary: move }, wild), 6);
    const lines = joined(
      piece.map((moves) => `${moves}\r\n`),
      30,
    );
    fc.assert(
      fc.property(lines, fc.integer({ min: 70, max: 200 }), (output, maxBytes) => {
        const { text } = readPages(sourceOf(output, size), 0, maxBytes);
        expect(linesOf(text)).toEqual(linesOf(render(output, size)));
      }),
    );
  });

  it('is read to the end, for any output and any terminal size', () => {
    const odd = fc.constantFrom(
      '\x1b7',
      '\x1b8',
      `${CSI}9;9H`,
      `${CSI}?7l`,
      `${CSI}?7h`,
      '\t',
      '漢',
      '\u0301',
    );
    const small = fc.record({
      rows: fc.integer({ min: 1, max: 4 }),
      cols: fc.integer({ min: 1, max: 9 }),
    });
    const bytes = fc.oneof(output, mutated(joined(fc.oneof(move, odd), 60)));
    fc.assert(
      fc.property(
        bytes,
        small,
        small,
        fc.integer({ min: 1, max: 80 }),
        (bytes, one, other, maxBytes) => {
          const sizesIn = () => [
            { cursor: 0, ...one },
            { cursor: 20, ...other },
          ];
          const { cursor, text } = readPages(sourceOf(bytes, one, { sizesIn }), 0, maxBytes);
          expect(cursor).toBe(bytes.length);
          expect(text).not.toMatch(/[^\P{Cc}\n\t]|undefined/u);
        },
      ),
    );
  });

  it('reaches a follower with no line missing, wherever the output pauses', () =>
    fc.assert(
      fc.property(redrawing, fc.array(fc.nat(), { maxLength: 8 }), ({ output, size }, places) => {
        const bytes = Buffer.from(output);
        const ends = places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b);
        let [cursor, text] = [0, ''];
        for (const end of [...ends, undefined]) {
          const live = { finished: end === undefined, recentFrom: 0 };
          const read = readPages(sourceOf(bytes.subarray(0, end), size, live), cursor, 4096);
          [cursor, text] = [read.cursor, text + read.text];
        }
        const unread = linesOf(text);
        for (const line of linesOf(render(output, size)).filter(Boolean)) {
          expect(unread).toContain(line);
          unread.splice(unread.indexOf(line), 1);
        }
      }),
      FEWER,
    ));

  it('ends with the lines that tailLines returns', () =>
    fc.assert(
      fc.property(redrawing, fc.integer({ min: 1, max: 12 }), ({ output, size }, tailLines) => {
        const page = readPage(
          sourceOf(output, size),
          { cursor: 0, format: 'text', tailLines },
          4096,
        );
        const lines = render(output, size).split(/(?<=\n)/);
        expect(page.text).toBe(lines.slice(-tailLines).join(''));
      }),
      FEWER,
    ));

  it('is complete in an excerpt if it fits, and otherwise keeps its head and tail', () =>
    fc.assert(
      fc.asyncProperty(
        redrawing,
        fc.integer({ min: 200, max: 900 }),
        async ({ output, size }, most) => {
          const range = { start: 0, end: Buffer.byteLength(output) };
          const { text } = (await renderExcerpt(sourceOf(output, size), range, most, true))(most);
          const whole = render(output, size);
          if (Buffer.byteLength(whole) <= most) return void expect(text).toBe(whole);
          const [head, tail] = text.split(/\[\.\.\. \d+ bytes left out \.\.\.\]\n/);
          expect([whole.slice(0, head.length), whole.slice(-tail.length)]).toEqual([head, tail]);
        },
      ),
      FEWER,
    ));
});
