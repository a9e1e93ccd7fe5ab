// Which parts of a screen the MCP tools mark as highlighted.
import { expect, it } from 'vitest';
import { markHighlights } from '../../../src/mcp/results/highlights.js';

const run = (text, style) => ({ text, width: text.length, ...style });
const plain = (text) => [run(text)];
const [RED, GREEN, BLUE, CYAN, WHITE] = [1, 2, 4, 6, 7];

const COLOURED_LIST = [
  plain('Pick:'),
  plain('  one'),
  [run('  '), run('two', { fg: CYAN })],
  plain('  three'),
];

it.each([
  ['a background', [plain('a'), [run('a longer row', { bg: BLUE })]], 'a\n«a longer row»'],
  [
    'a button within a row',
    [[run('Go on?  '), run(' Yes ', { attributes: ['inverse'] }), run('  No')]],
    'Go on?   «Yes»   No',
  ],
  [
    'the one row that differs from the main background',
    ['one', 'two', 'three', 'four'].map((text) => [
      run(text, { bg: text === 'two' ? RED : WHITE }),
    ]),
    'one\n«two»\nthree\nfour',
  ],
  ['the only coloured row of a list', COLOURED_LIST, 'Pick:\n  one\n  «two»\n  three'],
  [
    'the first of two rows',
    [[run('  '), run('yes', { fg: GREEN, attributes: ['bold'] })], plain('  no')],
    '  «yes»\n  no',
  ],
  [
    'nothing in coloured log output',
    [
      [run('ok', { fg: GREEN }), run(' a')],
      [run('bad', { fg: RED }), run(' b')],
      [run('ok', { fg: GREEN }), run(' c 日本')],
    ],
    'ok a\nbad b\nok c 日本',
  ],
])('marks %s', (_, rows, text) => {
  expect(markHighlights(rows, true)).toEqual({ text, hasMarks: text.includes('«') });
});

it('ignores text colour unless the program waits for input', () => {
  expect(markHighlights(COLOURED_LIST, false).hasMarks).toBe(false);
});
