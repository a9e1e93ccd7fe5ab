import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { EchoFilter } from '../../../src/vt/input/echo-filter.js';
import { OutputScanner } from '../../../src/vt/parser/output-scanner.js';
import { OutputSearch } from '../../../src/vt/text/output-search.js';
import { compilePattern } from '../../../src/vt/text/pattern.js';

async function search(output, pattern, { size = Infinity, typing, from = 0 } = {}) {
  const bytes = Buffer.from(output);
  const echoes = new EchoFilter([]);
  if (typing) echoes.expect({ cursor: 0, modes: [], echo: false, atPrompt: false, ...typing });
  const compiled =
    pattern instanceof RegExp
      ? compilePattern(pattern.source, true)
      : compilePattern(pattern, false);
  const searching = new OutputSearch(compiled, echoes, from);
  for (let at = from; at < bytes.length; at += size) {
    const chunk = bytes.subarray(at, at + size);
    echoes.push(chunk, at);
    searching.push(chunk, at);
    const found = await searching.next();
    if (found) return found;
  }
  return { resumeFrom: searching.resumeFrom };
}

/** Checks every chunk size. `|` marks where the match must end. */
async function expectFound(marked, pattern, typing) {
  const output = marked.replace('|', '');
  const cursor = marked.includes('|') ? Buffer.byteLength(marked.split('|')[0]) : undefined;
  for (let size = 1; size <= output.length; size++) {
    expect({ size, cursor: (await search(output, pattern, { size, typing })).cursor }).toEqual({
      size,
      cursor,
    });
  }
}

describe('a search of the output', () => {
  it.each([
    ['across colours', 'BUILD \x1b[32mO\x1b[1mK|\x1b[0m\r\n', 'BUILD OK'],
    ['across lines', 'one\r\ntwo|\r\n', 'one\ntwo'],
    ['across lines, given with CR', 'one\r\ntwo|\r\n', 'one\r\ntwo'],
    ['in wide characters', 'x漢字🙂|y', '字🙂'],
    ['in a frame that was overwritten', '49%\r50%|\r51%\r\n', '50%'],
    ['at the start of a frame', 'a b\rb|\r\n', /^b/],
    ['in an unfinished line', 'motd\r\n$ |', /\$ $/],
    ['after a backspace', 'passx\bword|', 'password'],
    ['in one whole character', 'a漢|', /a./],
    ['nowhere in a title', '\x1b]0;secret\x07shown', 'secret'],
  ])('finds a pattern %s', (_, marked, pattern) => expectFound(marked, pattern));

  it('finds the first match at its cursor in long output, and can be resumed without missing it', () => {
    const filler = fc.array(fc.constantFrom('x'.repeat(700), 'é\r\n', '\x1b[0m', 'needl '), {
      maxLength: 60,
      size: 'max',
    });
    return fc.assert(
      fc.asyncProperty(
        filler,
        fc.integer({ min: 1, max: 3000 }),
        fc.nat(6),
        fc.boolean(),
        async (parts, size, cut, asRegex) => {
          const before = parts.join('');
          const pattern = asRegex ? /ne+dle!/ : 'needle!';
          const found = { match: 'needle!', cursor: Buffer.byteLength(before) + 7 };
          const output = `${before}needle! and another needle!`;
          expect(await search(output, pattern, { size: size + 50 })).toEqual(found);
          const { resumeFrom } = await search(before + 'needle!'.slice(0, cut), pattern, {
            size: size + 50,
          });
          expect(await search(output, pattern, { from: resumeFrom })).toEqual(found);
        },
      ),
    );
  });

  it('does not mistake the start of its window for the start of a line', async () => {
    expect((await search(`y${'x'.repeat(50_000)}`, /^x/, { size: 1000 })).cursor).toBeUndefined();
  });

  it.each([
    '(',
    '(?=x)',
    `(?i)${'[B-\\x{1E942}]'.repeat(310)}`,
    '(a)\\1',
    `(${'a'.repeat(500)}){1000}`,
    'a{1000}'.repeat(500),
    `(${'(|a)'.repeat(250)})\\Q\\E{1000}`,
  ])('rejects invalid or too costly expression %#', (source) => {
    expect(() => compilePattern(source, true)).toThrow('not a usable RE2 expression');
  });
});

describe('the echo of typed text', () => {
  const text = 'echo DONE; sleep 1';
  const [on, off] = ['\x1b[?2004h', '\x1b[?2004l'];
  const editing = { text, atPrompt: true, modes: [2004] };

  it.each([
    ['by the kernel', `${text}\r\nDONE|\r\n`, { text, echo: true }],
    ['by bash', `${text}\r\n${off}\rDONE|\r\n`, editing],
    ['by bash, wrapped', `echo DO \rNE; sleep 1\r\n${off}\rDONE|\r\n`, editing],
    ['by zsh', `e\b${text}${off}\r\r\nDONE|\r\n`, editing],
    [
      'by an editor that redraws',
      `echo DONE\r> \x1b[34m${text}\r> ${text}\r\n${off}DONE|\r\n`,
      editing,
    ],
    [
      'by fish, wrapped',
      `echo DONE; slee\r\np 1\r\n\x1b[A\x1b[A${text}\r\nDONE|\r\n`,
      { text, atPrompt: true },
    ],
    ['by bash, at the margin', `${text} \r\x1b[A\x1b[K\r\n${off}\rDONE|\r\n`, editing],
    [
      'by the kernel and then by bash',
      `${text}\r\n${on}$ ${text}\r\n${off}\rDONE|\r\n`,
      { text, echo: true },
    ],
    [
      'by the kernel and then by a REPL',
      `${text}\r\n>>> ${text}\r\nDONE|\r\n`,
      { text, echo: true },
    ],
    ['once, when the program repeats it', 'DONE\r\nDONE|\r\n', { text: 'DONE', echo: true }],
    ['once, when the program quotes it', 'DONE\r\ngot DONE|\r\n', { text: 'DONE', echo: true }],
    ['nowhere, in a raw program with no prompt', 'DONE|\r', { text: 'DONE' }],
    [
      'for each line of several',
      'a DONE\r\nb DONE\r\nDONE|\r\n',
      { text: 'a DONE\nb DONE', echo: true },
    ],
  ])('is skipped when echoed %s', (_, marked, typing) => expectFound(marked, 'DONE', typing));

  it('is skipped with its line end, and for a match that starts in the prompt', async () => {
    await expectFound('echo DONE\r\nDONE\r\n|', 'DONE\n', { text: 'echo DONE', echo: true });
    await expectFound(`${on}$ echo DONE\r\n${off}\rDONE|\r\n`, /.*DONE/, { text: 'echo DONE' });
  });
});

describe('the scanner', () => {
  it('ends with the same modes when it is restarted from a checkpoint at any byte', () => {
    const bytes = Buffer.from('\x1b[?1;2004h a \x1b]0;[?1l\x07\x1b[?1049h\x1b[?2004l\x1b[4h');
    for (let cut = 0; cut <= bytes.length; cut++) {
      const first = new OutputScanner({ cursor: 0, modes: [] });
      first.push(bytes.subarray(0, cut));
      const second = new OutputScanner(first.checkpoint());
      second.push(bytes.subarray(second.cursor));
      expect(second.checkpoint()).toEqual({
        cursor: bytes.length,
        modes: [1, 1049],
        title: '[?1l',
      });
    }
  });

  it('clears its modes at a reset', () => {
    const scanner = new OutputScanner({ cursor: 0, modes: [1, 2004] });
    scanner.push(Buffer.from('\x1bc'));
    expect(scanner.modes.list()).toEqual([]);
  });
});
