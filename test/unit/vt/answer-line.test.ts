// Whether a program's reaction to typed keys shows that it still edits the same answer.
import { expect, it } from 'vitest';
import { AnswerLine } from '../../../src/vt/input/answer-line.js';

const FRAME = (value) => `\x1b[?25l◆ Name\r\n│ ${value}\r\n└\r\n`;
const REDRAW = '\x1b[3A\x1b[J';

it.each([
  ['an echo', 'Name? ', 'ab', 'ab', 'editing'],
  ['an echo at the bottom of the screen', `${'.\r\n'.repeat(9)}Name? `, 'a', 'a', 'editing'],
  ['an echo that wraps', 'A long question? ', 'abcde', 'abcde', 'editing'],
  ["an editor's own line break", 'A long question? ', 'abcd', 'abc\r\nd', 'editing'],
  ['wide characters', 'Name? ', '日本', '日本', 'editing'],
  ['a redraw without the hint', '? Name (app) ', 'a', '\x1b[2K\x1b[G? Name a', 'editing'],
  ['a suggestion after the cursor', '> ', 'a', 'apple\x1b[4D', 'editing'],
  ['masks', 'Key: ', 'ab', '**', 'editing'],
  ['a frame with a drawn cursor', FRAME('my-app'), 'm', REDRAW + FRAME('m█'), 'editing'],
  ['no echo', 'Key: ', 'ab', '', 'unchanged'],
  ['a question on the same line', 'Go? ', 'y', 'ySure? ', 'taken'],
  ['the same question again', `${'.\r\n'.repeat(9)}Go? `, 'y', 'y\r\nGo? ', 'taken'],
  ['a question that ends with the key', 'Go? ', 'y', 'y\r\nPress any key', 'taken'],
  ['a question in its place', 'Go? ', 'y', '\r\x1b[KPress any key', 'taken'],
  ['a cleared screen', 'Menu\r\nGo? ', 'y', '\x1b[H\x1b[2JSure? ', 'taken'],
  ['another frame in its place', FRAME('Go?'), 'y', REDRAW + FRAME('Really?'), 'taken'],
])('judges %s', async (_, question, typed, reaction, progress) => {
  const line = new AnswerLine({ rows: 6, cols: 20 });
  for (const output of [question, reaction]) await line.push(Buffer.from(output));
  expect(line.progress(typed)).toBe(progress);
  line.dispose();
});
