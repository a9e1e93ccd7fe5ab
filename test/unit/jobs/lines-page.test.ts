// Tests the pages of `terminal.lines`, on output that is written straight to disk.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, it, onTestFinished } from 'vitest';
import { linesPage } from '../../../src/jobs/lines-page.js';
import { LogWriter } from '../../../src/store/log-writer.js';

const START = { stdout: 0, stderr: 0 };

/** A write is a string for stdout, or `[string]` for stderr. Returns a function that reads a page. */
function stored(writes, { keepBytes = 1 << 24, size, live, maxBytes = 1 << 20 } = {}) {
  const directory = mkdtempSync(`${tmpdir()}/lines-`);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const stdout = new LogWriter(directory, 'stdout', keepBytes, size ?? { rows: 24, cols: 80 });
  const stderr = new LogWriter(directory, 'stderr', keepBytes, { rows: 24, cols: 80 }, stdout);
  for (const write of writes)
    (Array.isArray(write) ? stderr : stdout).append(Buffer.from([write].flat()[0]));
  for (const log of [stdout, stderr]) log.flushTiming();
  const source = Object.fromEntries(
    Object.entries({ stdout, stderr }).map(([stream, { end }]) => [
      stream,
      { directory, stream, keepBytes, end, size, recentFrom: live ? 0 : undefined },
    ]),
  );
  return (params) => linesPage({ source, maxBytes, before: 0, after: 0, ...params });
}

const textOf = (lines) => lines.map(({ text }) => text).join('');

function forwards(read, after) {
  const pages = [read({ at: START, after })];
  while (!pages.at(-1).atEnd) pages.push(read({ at: pages.at(-1).range.end, after }));
  return pages.flatMap(({ lines }) => lines);
}

function backwards(read, before) {
  const pages = [read({ before })];
  const isFirst = ({ range, retained }) =>
    JSON.stringify(range.start) === JSON.stringify(retained.start);
  while (!isFirst(pages[0])) pages.unshift(read({ at: pages[0].range.start, before }));
  return pages.flatMap(({ lines }) => lines);
}

it('keeps each style with its text through overwrites, wraps and wide characters', () => {
  const read = stored(
    [
      '\x1b[31mxxxxxx\r\x1b[1;38;5;208m漢\x1b[m😀\n',
      'a\x1b[48:2::1:2:3;4m0123456789\x1b[24;49;58;5;1;92mz\x1b[>4;1m\n',
      'still green\x1b[0m\n\x1b[7mgone\x1b[m\r\x1b[Kplain\n',
    ],
    { size: { rows: 5, cols: 8 } },
  );
  expect(forwards(read, 1).map(({ text, runs }) => [text, runs])).toEqual([
    [
      '漢😀xx\n',
      [{ length: 1, fg: 208, attributes: ['bold'] }, { length: 2 }, { length: 2, fg: 1 }],
    ],
    [
      'a0123456789z\n',
      [
        { length: 1 },
        { length: 10, bg: '#010203', attributes: ['underline'] },
        { length: 1, fg: 10 },
      ],
    ],
    ['still green\n', [{ length: 11, fg: 10 }]],
    ['plain\n', undefined],
  ]);
});

it('pages through both streams in order, in either direction and from any offset', () => {
  const writes = Array.from({ length: 300 }, (_, index) => {
    const line = `${index} ${'é'.repeat(index)}\n`;
    return index % 7 < 3 || index > 280 ? [line] : line;
  });
  const read = stored(writes);
  const all = writes.flat().join('');
  expect([textOf(forwards(read, 70)), textOf(backwards(read, 70))]).toEqual([all, all]);
  for (const index of [0, 150, 151, 290]) {
    const offset = Buffer.byteLength(writes.slice(0, index).flat().join('')) + 1;
    const [{ text, stream }] = read({ offset }).lines;
    expect(stream === 'stderr' ? [text] : text).toEqual(writes[index]);
  }
});

it('shows only last frames, and all of a huge line, in either direction', () => {
  const frames = Array.from({ length: 900 }, (_, index) => `\r${'#'.repeat(90)} ${index}`);
  const huge = 'é漢 '.repeat(25_000);
  const read = stored([`one\n${frames.join('')}\na\nb\n\x1b[2AA\nB\n${huge}\nend`]);
  const all = `one\n${'#'.repeat(90)} 899\nA\nB\n${huge}\nend`;
  expect([textOf(forwards(read, 2)) === all, textOf(backwards(read, 2)) === all]).toEqual([
    true,
    true,
  ]);
});

it('holds back a live line, a split character and a split sequence', () => {
  const read = stored(['done\n\x1b[32mhalf', Buffer.from([0xc3]), ['warn\x1b[3']], { live: true });
  expect(read({ before: 9 })).toMatchObject({
    lines: [{ text: 'done\n' }],
    unfinished: [
      { text: 'half', runs: [{ fg: 2 }] },
      { text: 'warn', stream: 'stderr' },
    ],
    range: { end: { stderr: 0 } },
    atEnd: true,
  });
});

it('starts at a whole character after evicted output', () => {
  const read = stored(['漢漢漢\n'.repeat(2000)], { keepBytes: 8196 });
  const kept = `漢\n${'漢漢漢\n'.repeat(819)}`;
  expect([textOf(forwards(read, 500)), textOf(backwards(read, 500))]).toEqual([kept, kept]);
});

it('splits a line whose colours would not fit in the reply', () => {
  const read = stored(['\x1b[31ma\x1b[32mb'.repeat(2000)], { maxBytes: 30_000 });
  expect(JSON.stringify(read({ at: START, after: 1 })).length).toBeLessThan(30_000);
  expect(textOf(forwards(read, 1))).toBe('ab'.repeat(2000));
});
