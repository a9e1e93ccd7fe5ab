// Tests that a resize loses no text, and leaves the cursor where output and redraws continue.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { emulate } from '../../support/emulation.js';
import { FEWER } from '../../support/fuzz-inputs.js';

const EDITING = '\x1b[?2004h';

/** Applies each step, which is some output or a new size, and returns all the rows. */
function rowsAfter(size, ...steps) {
  const emulator = emulate(size, Buffer.alloc(0));
  for (const step of steps)
    if (typeof step === 'string') emulator.write(step);
    else emulator.resize({ ...emulator.size, ...step });
  const { lines } = emulator.core.buffers.normal;
  const rows = Array.from({ length: lines.length }, (_, at) => lines.get(at));
  emulator.dispose();
  return rows;
}

/** The scrollback and the screen, in which a wrapped line is one line. */
const textAfter = (...args) =>
  rowsAfter(...args)
    .map((row) => (row.isWrapped ? '' : '\n') + row.translateToString(true))
    .join('')
    .trim();

describe('a resize', () => {
  const size = fc.record({
    rows: fc.integer({ min: 1, max: 8 }),
    cols: fc.integer({ min: 3, max: 20 }),
  });
  const text = fc.constantFrom('a', 'bcd', '0123456789', '漢', '漢字x漢字', '\r\n');

  it('loses and overwrites nothing, wherever it comes in the output', () =>
    fc.assert(
      fc.property(
        size,
        fc.array(fc.oneof(text, text, size), { size: 'medium' }),
        (first, steps) => {
          const printed = steps.filter((step) => typeof step === 'string').join('');
          expect(textAfter(first, ...steps)).toBe(printed.replaceAll('\r', '').trim());
        },
      ),
      FEWER,
    ));

  it.each([
    ['inside its line', ['0123456789\x1b[3D', { cols: 4 }, 'x'], '0123456x89'],
    [
      'above other long lines',
      ['0123456789\r\nabcdefghij\x1b[A\x1b[6G', { cols: 4 }, 'x', { cols: 12 }, 'y'],
      '01234xy789\nabcdefghij',
    ],
    [
      'behind a full-screen program',
      ['0123456789\x1b[?1049hfull', { cols: 4 }, '\x1b[?1049lx'],
      '0123456789x',
    ],
    [
      'at the top of a cleared screen',
      [`${'\r\n'.repeat(9)}\x1b[H0123456789\x1b[3G`, { cols: 4 }, 'x'],
      '01x3456789',
    ],
  ])('keeps the cursor at its character %s', (_, steps, expected) => {
    expect(textAfter({ rows: 8, cols: 12 }, ...steps)).toBe(expected);
  });

  it('keeps the end of a line that outgrows the scrollback', () => {
    const line = Array.from({ length: 2000 }, (_, at) => at).join();
    const kept = textAfter({ rows: 5, cols: 40 }, line, { cols: 7 }, 'end');
    expect(kept.length).toBeGreaterThan(7000);
    expect(kept).toBe(`${line}end`.slice(-kept.length));
  });

  it('does not let a line editor erase the output above a line that now needs fewer rows', () => {
    const command = '$ echo 0123456789';
    // This is how readline redraws a line of three rows.
    const redraw = `\r\x1b[K\x1b[A\x1b[K\x1b[A\x1b[K${command}`;
    expect(
      textAfter({ rows: 8, cols: 6 }, `one\r\ntwo\r\n${EDITING}${command}`, { cols: 20 }, redraw),
    ).toBe(`one\ntwo\n${command}`);
  });
});
