// Tests the log view's window of pages, and its colours.
import { expect, it } from 'vitest';
import { styleOf } from '../../../src/console/log/line-style.js';
import * as log from '../../../src/console/log/log-window.js';

const at = (stdout, stderr = 0) => ({ stdout, stderr });

function reply(start, end, more = {}) {
  const lines = Array.from({ length: end - start }, (_, index) => ({
    stream: 'stdout',
    cursor: start + index,
    text: '',
  }));
  const [range, retained] = [
    { start: at(start), end: at(end) },
    { start: at(0), end: at(40) },
  ];
  return { lines, unfinished: [], range, retained, atEnd: end === 40, ...more };
}

it('drops the farthest pages first, and never those in view', () => {
  let window = log.withEarlier(log.windowOf(reply(10, 20)), reply(0, 10));
  window = log.withLater(log.withLater(window, reply(20, 30)), reply(30, 40));
  const boundsOf = (kept) => [log.startOf(kept).stdout, log.endOf(kept).stdout, kept.readTo];
  expect(boundsOf(log.trimmed(window, { first: 2, last: 2 }, 30))).toEqual([10, 40, 40]);
  expect(boundsOf(log.trimmed(window, { first: 1, last: 2 }, 0))).toEqual([10, 30, undefined]);
});

it('adds no page for output without lines, and marks evicted output', () => {
  const window = log.withLater(log.windowOf(reply(0, 10)), reply(10, 20, { lines: [] }));
  expect(log.withLater(window, reply(30, 40)).pages).toMatchObject([
    { end: at(20) },
    { afterGap: true },
  ]);
});

it('finds a line again from its position in both streams', () => {
  const lines = ['stdout', 'stderr', 'stderr', 'stdout'].map((stream, index) => ({
    stream,
    cursor: index >> 1,
    text: '\n',
  }));
  const window = log.windowOf(reply(0, 2, { lines, range: { start: at(0), end: at(2, 2) } }));
  const found = lines.map((_, index) => log.lineAt(window, log.positionOfLine(window, index)));
  expect(found).toEqual([0, 1, 2, 3]);
});

it('inverts colours, and lightens text that would be unreadable', () => {
  expect(styleOf({ length: 1 })).toBeUndefined();
  expect(styleOf({ fg: 231, bg: 16, attributes: ['inverse', 'underline'] })).toEqual({
    color: 'rgb(0 0 0)',
    backgroundColor: 'rgb(255 255 255)',
    textDecorationLine: 'underline',
  });
  expect(styleOf({ fg: '#000000' }).color).toBe('rgb(128 128 128)');
});
