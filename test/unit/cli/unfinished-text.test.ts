import { describe, expect, it } from 'vitest';
import { PipeText } from '../../../src/cli/io/unfinished-text.js';

describe('unfinished text that was printed to a pipe', () => {
  it.each([
    ['is continued', 'a', 'ab\nc\n', 'ab\nc\n'],
    ['is redrawn', '10%', '100%\n', '10%\n100%\n'],
    ['is erased', 'wait', '\nnext\n', 'wait\nnext\n'],
    ['loses its trailing spaces', 'a  ', 'a\nb\n', 'a  \nb\n'],
    ['has its last line redrawn', 'a\nb 1\n', 'a\nb 2\n', 'a\nb 1\nb 2\n'],
  ])('%s', (_, partial, text, printed) => {
    const pipe = new PipeText();
    expect(pipe.update(partial, true) + pipe.finish(text)).toBe(printed);
  });
});
