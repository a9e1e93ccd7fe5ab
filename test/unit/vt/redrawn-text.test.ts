import { describe, expect, it } from 'vitest';
import { readPage } from '../../../src/terminal/output/output-page.js';
import { renderExcerpt } from '../../../src/vt/text/excerpt.js';
import { LOOK_AHEAD_BYTES } from '../../../src/vt/text/text-page.js';
import { logOf } from '../../support/fuzz-inputs.js';

const E = '\x1b[';
const SIZE = { cursor: 0, rows: 6, cols: 20 };
const PROMPT = '\x1b]133;A\x07';

function sourceOf(output, more) {
  const log = logOf(Buffer.from(output.replaceAll('\n', '\r\n')));
  return { log, finished: true, sizesIn: () => [SIZE], ...more };
}

const pageOf = (source, cursor = 0, maxBytes = 4096) =>
  readPage(source, { cursor, format: 'text' }, maxBytes);

function textOf(source, maxBytes) {
  let text = '';
  for (let cursor = 0; cursor < source.log.end;) {
    const page = pageOf(source, cursor, maxBytes);
    [text, cursor] = [text + page.text, page.range.end];
  }
  return text;
}

const frame = (step) => [...'abc'].map((layer) => `${E}2K${layer} ${step}\n`).join('');
const frames = (from, to) =>
  Array.from({ length: to - from + 1 }, (_, at) => `${E}3A${frame(from + at)}`).join('');
const pull = (count) =>
  `${frame(0)}${frames(1, count / 2)}${E}3A${E}2KWARNING\n${frame(0)}${frames(1, count)}`;
const lastOf = (step) => `a ${step}\nb ${step}\nc ${step}\n`;

describe('text', () => {
  const wide = (percent) => `\rfetching a long name: ${percent}%`;
  const status = (text) => `\x1b7${E}6;1f${text}\x1b8`;

  it.each([
    ['clear', `a\nb\n${E}H${E}2J${E}3Jc\n`, 'a\nb\nc\n'],
    ['home and erase below', `a\nb${E}H${E}Jc\n`, 'a\nb\nc\n'],
    ['a jump to a status line', `a\n\x1b7${E}6;1Hb\x1b8\x1b7${E}6;1H\x1b8c\n`, 'a\nc\nb\n'],
    ['a reset', 'a\n\x1bcb\n', 'a\nb\n'],
    ['a move far past the top', `a\nb\n${E}999A${E}Jc\n`, 'a\nb\nc\n'],
    ['a move up after an absolute one', `a\nb\n${E}3;1H${E}2A${E}Jc\n`, 'a\nb\nc\n'],
    [
      'a full-screen program',
      `a\n${E}?1049h${E}A${E}2Kx${E}4;9Hy${E}?1049l${E}Ab\n`,
      'a\nx\ny\nb\n',
    ],
    ['a move to what has scrolled off', `1\n2\n3\n4\n5\n6\n7\n${E}7A${E}Jx\n`, '1\n2\nx\n'],
    [
      'a restore of what has scrolled off',
      `\x1b71\n2\n3\n4\n5\n6\n\x1b8${E}Jx`,
      '1\n2\n3\n4\n5\n6\nx',
    ],
    ['a prompt that reaches too far up', `a\nb\n${PROMPT}$ ${E}2A\r${E}J> \n`, 'a\nb\n> \n'],
    ["a prompt redrawn in the output's line", `out${PROMPT}$ \r${E}K$ ls\n`, 'out\n$ ls\n'],
    ['a prompt that erases below', `out${PROMPT}$ ${E}A\r${E}J$ ls\n`, 'out\n$ ls\n'],
    ['a prompt over an interrupted display', `a\nb\n${E}2A${PROMPT}${E}J$ `, 'a\nb\n$ '],
    ["zsh's mark of an unfinished line", `out%${' '.repeat(19)}\r \r${PROMPT}${E}J$ `, 'out%\n$ '],
    [
      'a return in a wrapped line',
      `${'x'.repeat(25)}\r${'y'.repeat(21)}`,
      `${'x'.repeat(20)}${'y'.repeat(21)}`,
    ],
    ['a line past the edge with wrapping off', `${E}?7l${'x'.repeat(30)}\n`, `${'x'.repeat(30)}\n`],
    ['tabs past the edge', `a${'\tb'.repeat(9)}\t\t\n`, `a${'\tb'.repeat(9)}\t\t\n`],
  ])('loses no line to %s', (_, output, text) => expect(textOf(sourceOf(output))).toBe(text));

  it.each([
    [
      'a bar that is wider than the terminal',
      `${[1, 50, 99].map(wide).join('')}\n`,
      `${wide(99).slice(1)}\n`,
    ],
    ["apt's status line", `a\n${status('1%')}b\n${status('2%')}c\n`, 'a\nb\nc\n2%\n'],
    ['a status line that is erased', `a\n${status('1%')}b\n${E}J`, 'a\nb\n'],
    ['a line that was wiped with spaces', 'long frame\r          \rdone\n', 'done\n'],
    ['a frame with wrapping off', `${E}?7la\n${'x'.repeat(30)}\n${E}2A${E}Jb\n`, 'b\n'],
  ])('keeps only the last frame of %s', (_, output, text) =>
    expect(textOf(sourceOf(output))).toBe(text),
  );

  it('counts wrapped rows by the width at the time, and never redraws rows from before a resize', () => {
    const before = `${'x'.repeat(30)}\n${E}2A${E}Jkept\n`;
    const after = `${'y'.repeat(30)}\n${E}1A${E}Jone\n${E}2A${E}Jtwo\n`;
    const sizesIn = () => [SIZE, { cursor: before.length + 2, rows: 6, cols: 40 }];
    expect(textOf(sourceOf(before + after, { sizesIn }))).toBe('kept\ntwo\n');
  });

  it('is the last frame and the warning, in pages, when the frames exceed the look-ahead', () => {
    const output = pull(110_000);
    expect(output.length - output.indexOf('WARNING')).toBeGreaterThan(LOOK_AHEAD_BYTES);
    expect(textOf(sourceOf(output), 1000)).toBe(`WARNING\n${lastOf(110_000)}`);
  });

  it('is the last frame and the warning in an excerpt, also after a long head', async () => {
    const excerpt = async (output) => {
      const source = sourceOf(output);
      return (await renderExcerpt(source, { start: 0, end: source.log.end }, 300, true))(300);
    };
    const last = `WARNING\n${lastOf(20_000)}`;
    expect(await excerpt(pull(20_000))).toEqual({ text: last, end: expect.any(Number) });
    const { text } = await excerpt(`${'plain\n'.repeat(1000)}${pull(20_000)}`);
    expect(text).toMatch(new RegExp(`^(plain\n)+\\[.* left out .*\n(plain\n)+${last}$`));
  });

  it('ends a page early when the moves cost too much, and resumes from there', () => {
    const sizesIn = () => [{ cursor: 0, rows: 500, cols: 1000 }];
    const source = sourceOf(`a\n${`${E}H${E}98A`.repeat(6000)}b\n`, { sizesIn });
    expect(pageOf(source, 3, 1 << 19).range.end).toBeLessThan(source.log.end / 2);
    expect(textOf(source, 1 << 19)).toBe('a\nb\n');
  });
});

describe('a display that is being redrawn', () => {
  const live = (output, recentFrom = 0) => sourceOf(output, { finished: false, recentFrom });

  it('is partial, and a follower advances with its frames and receives the last one once', () => {
    let [output, cursor, text] = [`start\n${frame(0)}`, 0, ''];
    for (let step = 1; step <= 50; step++) {
      const source = live((output += frames(step, step)));
      for (let reads = 0; reads < 2; reads++) {
        const page = pageOf(source, cursor);
        [cursor, text] = [page.range.end, text + page.text];
        expect(page.partial).toBe(lastOf(step));
      }
      expect(source.log.end - cursor).toBeLessThan(100);
    }
    expect(text + pageOf(live(output, Infinity), cursor).text).toBe(`start\n${lastOf(50)}`);
  });

  it('is partial from its first frame if the cursor was hidden for it', () => {
    expect(pageOf(live(`a\n${E}?25l${frame(0)}`))).toMatchObject({
      text: 'a\n',
      partial: lastOf(0),
    });
    const twice = live(`${E}?25l${frame(0)}${E}?25l`);
    expect(pageOf(twice, pageOf(twice).range.end)).toMatchObject({ text: '', partial: lastOf(0) });
    expect(pageOf(live(`a\n${E}?25l${frame(0)}${E}?25h`)).text).toBe(`a\n${lastOf(0)}`);
  });

  it('is text once a prompt follows', () =>
    expect(pageOf(live(`${frame(0)}${frames(1, 2)}${PROMPT}$ `))).toMatchObject({
      text: lastOf(2),
      partial: '$ ',
    }));
});
