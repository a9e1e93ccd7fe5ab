// Bells and notifications, from a program's bytes to what the scanner reports.
import { describe, expect, it } from 'vitest';
import { OutputScanner } from '../../../src/vt/parser/output-scanner.js';

const osc = (body, end = '\x07') => `\x1b]${body}${end}`;
const ST = '\x1b\\';
const inTmux = (sequence) => `\x1bPtmux;${sequence.replaceAll('\x1b', '\x1b\x1b')}${ST}`;
const base64 = (text) => Buffer.from(text).toString('base64');
const BELL = { source: 'bell', text: '' };

function scan(text, chunkBytes = Infinity) {
  const found = [];
  const scanner = new OutputScanner(
    { cursor: 0, modes: [] },
    { query() {}, mark() {}, notification: (each, cursor) => found.push({ ...each, cursor }) },
  );
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkBytes)
    scanner.push(bytes.subarray(at, at + chunkBytes));
  return found;
}

describe.each([Infinity, 1, 3])('in chunks of %d bytes', (chunkBytes) => {
  const kitty = (metadata, payload) => osc(`99;${metadata};${payload}`, ST);
  it.each([
    ['a bell', 'a\x07b', [BELL]],
    ['a bell after a title', `${osc('0;title')}text\x07`, [BELL]],
    ['the end of a title', `before${osc('0;title')}after${osc('2;other')}`, []],
    ['OSC 9', osc('9;Built; 3 warnings'), [{ source: 'osc9', text: 'Built; 3 warnings' }]],
    ['OSC 9 with ST', osc('9;4 tests é', ST), [{ source: 'osc9', text: '4 tests é' }]],
    ["ConEmu's commands", ['4;1;50', '4', '9;/tmp', '12'].map((c) => osc(`9;${c}`)).join(''), []],
    ['an empty OSC 9', osc('9;'), []],
    ['OSC 777', osc('777;notify;CI;a;b'), [{ source: 'osc777', title: 'CI', text: 'a;b' }]],
    ['OSC 777 with only a title', osc('777;notify;CI'), [{ source: 'osc777', text: 'CI' }]],
    ["OSC 777's other modules", osc('777;precmd'), []],
    ['OSC 99', kitty('', 'Hello'), [{ source: 'osc99', text: 'Hello' }]],
    [
      'interleaved OSC 99s',
      kitty('i=a:d=0', 'Ti') +
        kitty('i=b', 'Other') +
        kitty('i=a:d=0', 'tle') +
        kitty('i=a:d=0:p=body', 'Body') +
        kitty('i=a:p=icon:e=1', 'AAAA'),
      [
        { source: 'osc99', text: 'Other' },
        { source: 'osc99', title: 'Title', text: 'Body' },
      ],
    ],
    [
      'base64 that is cut after encoding',
      kitty('d=0:e=1', base64('größer').slice(0, 5)) + kitty('e=1', base64('größer').slice(5)),
      [{ source: 'osc99', text: 'größer' }],
    ],
    [
      'base64 that is cut before encoding',
      kitty('d=0:e=1', base64('a')) + kitty('e=1', base64('bc')),
      [{ source: 'osc99', text: 'abc' }],
    ],
    ["OSC 99's requests", kitty('i=a:p=?', '') + kitty('i=a:p=close', ''), []],
    [
      'control characters',
      kitty('e=1', base64('a\x1b[2J\r\nb\u202ec\x9b')),
      [{ source: 'osc99', text: 'a [2J b c' }],
    ],
    ['passthrough', inTmux(osc('9;hi')), [{ source: 'osc9', text: 'hi' }]],
    ['passthrough with ST', inTmux(kitty('', 'hi')), [{ source: 'osc99', text: 'hi' }]],
    ['a bell in passthrough', inTmux('\x07'), [BELL]],
  ])('reads %s', (_, text, expected) => {
    expect(scan(text, chunkBytes).map(({ cursor: _, ...rest }) => rest)).toEqual(expected);
  });
});

it('reports a run of bells once, at its last', () => {
  expect(scan('a\x07\x07b\x07c\x1b[mx\x07').map(({ cursor }) => cursor)).toEqual([5, 11]);
});

it('cuts long text between characters', () => {
  const [{ title, text }] = scan(osc(`777;notify;${'t'.repeat(999)};a${'😀'.repeat(2000)}`));
  expect([title, text]).toEqual(['t'.repeat(256), `a${'😀'.repeat(511)}`]);
});

it('forgets the oldest of many unfinished notifications', () => {
  const begun = Array.from({ length: 9 }, (_, id) => osc(`99;i=${id}:d=0;title`)).join('');
  const found = scan(begun + osc('99;i=0:p=body;first') + osc('99;i=8:p=body;last'));
  expect(found.map(({ title }) => title)).toEqual([undefined, 'title']);
});
