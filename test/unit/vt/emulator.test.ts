import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { pack, unpack } from '../../../src/protocol/msgpack.js';
import { ViewerFilter } from '../../../src/vt/parser/viewer-filter.js';
import { FEWER } from '../../support/fuzz-inputs.js';
import { emulate, everyFormat, throughCheckpoint } from '../../support/emulation.js';
import { restoreSnapshot, takeSnapshot } from '../../../src/vt/screen/snapshot.js';

const SIZE = { rows: 6, cols: 12 };

const count = fc.constantFrom('', '1', '2', '3', '7', '20');
const text = fc.constantFrom(
  'abc',
  'lqk ',
  'é',
  'e\u0301',
  '漢字',
  '🙂',
  '\u2000',
  'a long line that wraps',
  '\r\n',
  '\n',
  '\r',
  '\b',
  '\t',
);
const sequence = fc.oneof(
  fc
    .tuple(count, fc.constantFrom(...'@ABCDEFGIJKLMPSTXZbd'))
    .map(([n, final]) => `\x1b[${n}${final}`),
  fc
    .tuple(count, count, fc.constantFrom('H', 'r'))
    .map(([a, b, final]) => `\x1b[${a};${b}${final}`),
  fc
    .tuple(
      fc.constantFrom(1, 6, 7, 25, 47, 1002, 1004, 1006, 1049, 2004),
      fc.constantFrom('h', 'l'),
    )
    .map(([mode, final]) => `\x1b[?${mode}${final}`),
  fc
    .constantFrom('0', '1', '3;4', '7', '31', '102', '38;5;200', '48;2;1;2;3', '9')
    .map((style) => `\x1b[${style}m`),
  fc.constantFrom(
    '\x1b7',
    '\x1b8',
    '\x1bM',
    '\x1bH',
    '\x1b[3g',
    '\x1b(0',
    '\x1b(B',
    '\x1b)0',
    '\x0e',
    '\x0f',
    '\x1b=',
    '\x1b[4h',
    '\x1b[4l',
  ),
  fc.constantFrom(
    '\x1b]2;títle\x07',
    '\x1b]0;other\x1b\\',
    '\x1b[22t',
    '\x1b[23t',
    '\x1b[5 q',
    '\x1b[!p',
    '\x1bc',
  ),
);
const output = fc
  .array(fc.oneof(text, sequence), { maxLength: 80, size: 'max' })
  .map((parts) => Buffer.from(parts.join('')));

describe('a checkpoint of the screen', () => {
  it('restores the same screen from any point in the output, also after a resize', () =>
    fc.assert(
      fc.asyncProperty(
        output,
        fc.nat(),
        fc.integer({ min: 2, max: 20 }),
        async (bytes, cut, cols) => {
          const [straight, resumed] = [
            emulate(SIZE, bytes),
            throughCheckpoint(SIZE, bytes, cut % (bytes.length + 1)),
          ];
          expect(await everyFormat(resumed)).toEqual(await everyFormat(straight));
          const again = restoreSnapshot(unpack(Buffer.from(pack(takeSnapshot(resumed)))));
          for (const each of [straight, again]) each.resize({ rows: 4, cols });
          expect(await everyFormat(again)).toEqual(await everyFormat(straight));
        },
      ),
      FEWER,
    ));
});

describe("the screen's ansi format", () => {
  it.each([
    ['a scroll region', 'a\r\nb\r\nc\r\nd\x1b[2;3r\x1b[3;1H', '\n\nx'],
    ['origin mode', '\x1b[2;4r\x1b[?6h\x1b[2;2H', 'x\x1b[Hy'],
    ['the saved cursor', '\x1b[3;4H\x1b[31m\x1b7\x1b[0m\x1b[H', 'x\x1b8y'],
    ['the line-drawing set', '\x1b(0lq', 'qk\x1b(Bq'],
    ['a shifted set', '\x1b)0\x0elq', 'qk\x0fq'],
    ['tab stops', '\x1b[3g\x1b[4G\x1bH\r', '\tx\ty'],
    ['a pending wrap', 'twelve chars', 'x'],
    [
      'wrapped lines and scrollback',
      `${'line\r\n'.repeat(9)}one that is wrapped 漢字漢字漢字`,
      '\r\nx',
    ],
    ['erased colour', '\x1b[44m\x1b[2J\x1b[2;2H\x1b[1;38;2;1;2;3mx', 'y'],
    ['the screen under the alternate one', 'shell\r\n$ \x1b[?1049h\x1b[Hfull', '\x1b[?1049lback'],
    [
      'modes, shape and title',
      '\x1b[?1;1002;1006;2004;1004h\x1b=\x1b[?25l\x1b[6 q\x1b]2;hi\x07ab\r\x1b[4h',
      'x',
    ],
  ])('restores %s, so that what follows has the same effect', async (_, before, after) => {
    const original = emulate(SIZE, Buffer.from(before));
    const [, , { ansi }] = await everyFormat(original);
    const viewer = emulate(SIZE, Buffer.from(`\x1b[35mwhat was there${ansi}`));
    for (const next of ['', after]) {
      for (const each of [original, viewer]) each.write(next);
      expect(await everyFormat(viewer)).toEqual(await everyFormat(original));
    }
  });
});

describe('the emulator', () => {
  it('renders runs with their widths, colours and attributes', async () => {
    const [, { cells }] = await everyFormat(
      emulate(
        { rows: 2, cols: 20 },
        Buffer.from('a\x1b[1;31m漢🙂\x1b[0;48;2;0;128;255m \x1b[0m\x1b[2Cz'),
      ),
    );
    expect(cells).toEqual([
      [
        { text: 'a', width: 1 },
        { text: '漢🙂', width: 4, fg: 1, attributes: ['bold'] },
        { text: ' ', width: 1, bg: '#0080ff' },
        { text: '  z', width: 3 },
      ],
      [],
    ]);
  });

  it('ignores C1 controls, which would otherwise start a string and hide later text', async () => {
    const [{ text: shown }] = await everyFormat(emulate(SIZE, Buffer.from('a\u0090b\u009dc')));
    expect(shown.trim()).toBe('abc');
  });

  it('bounds counts, combining marks and titles', async () => {
    const huge = [...'LMSTIZb@PX'].map((final) => `x\x1b[2147483647${final}`).join('');
    const bytes = Buffer.from(
      `${huge}\x1bca${'\u0301'.repeat(100_000)}\x1b]2;${'t'.repeat(100_000)}\x07`,
    );
    const [{ text: shown, title }] = await everyFormat(emulate(SIZE, bytes));
    expect([shown.trim().length, title.length]).toEqual([32, 1024]);
  });
});

describe('the viewer filter', () => {
  it('does not form a new query from the bytes around a removed one', () => {
    expect(String(new ViewerFilter().push(Buffer.from('\x1b[\x1b[5n6n\x1b(B\x1b[06n')))).toBe(
      '\x1b[\x186n\x1b(B',
    );
  });

  it('removes only queries, keyboard protocols and shell marks, for any chunking', () => {
    const kept = [
      'plain é',
      '\x1b[31m',
      '\x1b]0;a title?\x07',
      '\x1b[?1049h',
      '\x1b]11;#000000\x07',
      '\x1b[22t',
      '\x1b]133;A\x07',
      '\x1b[u',
    ];
    const removed = [
      ...[
        '\x1b[6n',
        '\x1b[c',
        '\x1b[>c',
        '\x1bZ',
        '\x1b[?2004$p',
        '\x1b[18t',
        '\x1b[21t',
        '\x1b[>q',
        '\x1b[?u',
        '\x1b[>1u',
        '\x1b[>4;2m',
      ],
      ...[
        '\x1b]11;?\x07',
        '\x1b]4;1;?\x1b\\',
        '\x1b]52;c;?\x07',
        '\x1bP+q544e\x1b\\',
        '\x1b]133;A;holdfast=0a;by=1;\x07',
      ],
    ];
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom(...kept, ...removed)),
        fc.integer({ min: 1, max: 20 }),
        (parts, size) => {
          const [bytes, filter, shown] = [Buffer.from(parts.join('')), new ViewerFilter(), []];
          for (let at = 0; at < bytes.length; at += size)
            shown.push(filter.push(bytes.subarray(at, at + size)));
          expect(String(Buffer.concat(shown))).toBe(
            parts.filter((part) => kept.includes(part)).join(''),
          );
        },
      ),
    );
  });
});
