// The console's line editor for pipes, and how it splits long input.
import { describe, expect, it } from 'vitest';
import { LineEditor } from '../../../src/console/terminals/line-editor.js';
import { splitText } from '../../../src/console/terminals/split-text.js';

const [UP, DOWN, RIGHT, LEFT] = [...'ABCD'].map((final) => `\x1b[${final}`);

function edit(...inputs) {
  const editor = new LineEditor();
  let [sent, echoed] = ['', ''];
  const effects = {
    send: (text) => (sent += text),
    echo: (text) => (echoed += text),
    interrupt: () => (sent += '<interrupt>'),
    endInput: () => (sent += '<eof>'),
  };
  for (const input of inputs)
    if (input.paste) editor.paste(input.paste, effects);
    else editor.type(input, effects);
  return { sent, echoed, line: `${editor.before}|${editor.after}` };
}

describe('the line editor', () => {
  it.each([
    ['Backspace', 'ab\x7f\x7f\x7fc', '', 'c|'],
    ['whole characters', `日👩‍👩‍👧e\u0301本${LEFT}\x7f\x7f`, '', '日|本'],
    ['arrows', `ac${LEFT}b\x1bOC${RIGHT}d\x1b[H\x1b[3~`, '', '|bcd'],
    ['Ctrl-U', `abc${LEFT}\x15`, '', '|c'],
    ['Ctrl-K', `abc${LEFT}\x0b`, '', 'ab|'],
    ['Ctrl-W', 'one two three  \x17\x1b\x7f', '', 'one |'],
    ['words', 'one two\x1bb\x1bb\x1bf', '', 'one| two'],
    ['Enter within a line', `ab${LEFT}\r`, 'ab\n', '|'],
    ['Ctrl-C', 'ab\x03', '<interrupt>', '|'],
    ['Ctrl-D', `abc${LEFT}\x04\x04\x04`, 'ab<eof>', '|'],
    ['history', `a\rb\rdraft${UP}${UP}${UP}${DOWN}${DOWN}${DOWN}`, 'a\nb\n', 'draft|'],
    ['an earlier line', `a\rb\r${UP}${UP}\r`, 'a\nb\na\n', '|'],
    ['other keys', 'a\x1b[15~\x1b[<0;1;1M\x1a\tb\x1b', '', 'a\tb|'],
  ])('handles %s', (_, keys, sent, line) => {
    expect(edit(keys)).toMatchObject({ sent, line });
  });

  it('sends the complete lines of a paste, and echoes none of its control characters', () => {
    expect(edit(`<>${LEFT}`, { paste: 'a\r\n\x1b[2J\rb' })).toEqual({
      sent: '<a\n\x1b[2J\n',
      echoed: '<a\n\ufffd[2J\n',
      line: 'b|>',
    });
  });

  it('sends a line that is too long to edit, and loses none of it', () => {
    const paste = 'x'.repeat(20_000);
    expect(edit({ paste }, 'y')).toMatchObject({ sent: paste, line: 'y|' });
  });
});

it('splits text at line ends, and never inside a CRLF or a character', () => {
  expect(splitText('a\r\nbcd\r\nefg😀h', 4)).toEqual(['a\r\n', 'bcd', '\r\n', 'efg', '😀h']);
});
