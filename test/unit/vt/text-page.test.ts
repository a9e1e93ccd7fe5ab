import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { textPage } from '../../../src/vt/text/text-page.js';
import { RUNS } from '../../support/seed.js';

function pageOf(bytes, cursor, maxBytes, finished) {
  const read = (size) => bytes.subarray(cursor, cursor + size);
  const source = { read, available: bytes.length - cursor, finished };
  const { text, partial, length } = textPage(source, maxBytes);
  return { text, partial, length };
}

/** Reads as a follower does, while the output arrives up to each of `arrivals` in turn. */
function readAll(bytes, maxBytes, arrivals = []) {
  const pages = [];
  let cursor = 0;
  for (const [index, end] of [...arrivals, bytes.length].entries()) {
    for (let length = 1; length > 0; cursor += length) {
      const page = pageOf(bytes.subarray(0, end), cursor, maxBytes, index === arrivals.length);
      ({ length } = page);
      pages.push({ ...page, end: cursor + length });
    }
  }
  expect(cursor).toBe(bytes.length);
  return { pages, text: pages.map(({ text }) => text).join('') };
}

const visible = fc
  .constantFrom('a', 'word ', 'é', '漢', '🙂', '\t', '\n')
  .map((text) => ({ bytes: text, text }));
const invisible = fc
  .constantFrom(
    '\x1b[31m',
    '\x1b[38;2;1;2;3m',
    '\x1b]0;a títle\x07',
    '\x1b]8;;x\x1b\\',
    '\x1bP+q\n\x1b\\',
    '\x1b(B',
    '\x1b=',
    '\x1b[?25l',
    '\x07',
  )
  .map((bytes) => ({ bytes, text: '' }));
const moving = fc
  .constantFrom('\r', '\b', '\x1b[K', '\x1b[2D', '\x1b[3C', '\x1b[2P', '\r\n')
  .map((bytes) => ({ bytes }));

const bytesOf = (tokens) => Buffer.from(tokens.map(({ bytes }) => bytes).join(''));

describe('text pages', () => {
  it.each([
    ['line ends', 'a\r\nb\nc\r\r\n', 'a\nb\nc\n'],
    ['colours and titles', '\x1b[1;31mred\x1b[0m \x1b]0;title\x07plain\n', 'red plain\n'],
    ['a carriage return', 'abcdef\rXY\n', 'XYcdef\n'],
    ['an erased line', 'long frame\r\x1b[Kshort\n', 'short\n'],
    ['a line erased whole', 'old\x1b[2K\x1b[1Gnew\n', 'new\n'],
    ['backspaces', 'abc\b\bX\n', 'aXc\n'],
    ['a backspace at the margin', '\b\ba\n', 'a\n'],
    ["a manual's overstrike", 'b\bb_\bu\n', 'bu\n'],
    ['an erased wide character', 'a漢\b\b\x1b[Kb\n', 'ab\n'],
    ['an emoji overwritten', '🙂 50%\r🙃 99%\n', '🙃 99%\n'],
    ['cursor moves for spaces', 'a\x1b[3Cb\n', 'a   b\n'],
    ['an insertion and a deletion', 'acd\b\b\x1b[@b\x1b[P\n', 'abd\n'],
    ['a broken sequence', 'a\x1b[1\nb\n', 'a\nb\n'],
    ['a C1 control', 'a\u009b31mb\n', 'a31mb\n'],
    ['no last line end', 'a\nb', 'a\nb'],
  ])('show %s as a person saw it', (_, output, text) => {
    expect(readAll(Buffer.from(output), 1000).text).toBe(text);
  });

  it('show bytes that are not UTF-8 as the replacement character', () => {
    expect(readAll(Buffer.from('61ff62eda08063c0af0ae6bc', 'hex'), 100).text).toBe('a�b�c��\n�');
  });

  it('leave an unfinished line out of the range until the session has finished', () => {
    const bytes = Buffer.from('done\r\nName: ');
    expect(pageOf(bytes, 0, 100, false)).toEqual({ text: 'done\n', partial: 'Name: ', length: 6 });
    expect(pageOf(bytes, 0, 100, true)).toEqual({ text: 'done\nName: ', partial: '', length: 12 });
  });

  it('are the same however the output is split at any byte, with lines that fit a page', () => {
    const output = fc.array(fc.oneof(visible, invisible, moving), { maxLength: 30 }).map(bytesOf);
    fc.assert(
      fc.property(output, (bytes) => {
        const whole = readAll(bytes, 1000).text;
        for (let split = 0; split <= bytes.length; split++) {
          const { text, pages } = readAll(bytes, 1000, [split]);
          expect(text).toBe(whole);
          expect(pages.map(({ partial }) => partial).join('')).not.toMatch(/[�\p{Surrogate}]|\[/u);
        }
      }),
    );
  });

  it('never end inside a character or a sequence, at any page size', () => {
    const tokens = fc.array(fc.oneof(visible, invisible), { maxLength: 30 });
    fc.assert(
      fc.property(tokens, fc.integer({ min: 1, max: 40 }), fc.nat(), (all, maxBytes, split) => {
        const bytes = bytesOf(all);
        const { pages, text } = readAll(bytes, maxBytes, [split % (bytes.length + 1)]);
        expect(text).toBe(all.map((token) => token.text).join(''));
        const places = all.flatMap((token, index) => {
          const start = bytesOf(all.slice(0, index)).length;
          return token.bytes === 'word ' ? [0, 1, 2, 3, 4].map((offset) => start + offset) : start;
        });
        for (const { end } of pages) expect([...places, bytes.length]).toContain(end);
      }),
      { numRuns: 2 * RUNS },
    );
  });

  it('accept arbitrary bytes, and contain no control character', () => {
    const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('\x1b[]\r\n\b@PCK9')));
    fc.assert(
      fc.property(
        fc.array(byte, { maxLength: 300 }),
        fc.integer({ min: 1, max: 64 }),
        (bytes, maxBytes) => {
          expect(readAll(Buffer.from(bytes), maxBytes).text.replace(/[\n\t]/g, '')).not.toMatch(
            /\p{Cc}/u,
          );
        },
      ),
      { numRuns: 2 * RUNS },
    );
  });

  it('stay near their size when cursor moves expand the text', () => {
    const { text } = pageOf(Buffer.from('\x1b[999Cx\n'.repeat(10_000)), 0, 50_000, true);
    expect(text.length).toBeLessThan(52_000);
  });

  it('resume showing text after a sequence that never ends', () => {
    const bytes = Buffer.from(`\x1b]0;${'x'.repeat(1 << 20)}\nafter\n`);
    expect(readAll(bytes, 65_536).text).toBe('xxxx\nafter\n');
  });
});
