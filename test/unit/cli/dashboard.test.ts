// The pure parts of attaching and of the dashboard.
import { PassThrough } from 'node:stream';
import { stripVTControlCharacters as plain, styleText } from 'node:util';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Keyboard } from '../../../src/cli/attach/keyboard.js';
import { reservedKeys } from '../../../src/cli/attach/reserved-keys.js';
import { AnsiScreen } from '../../../src/cli/attach/scrollback.js';
import { LineEditor } from '../../../src/cli/dashboard/line-editor.js';
import { argvOf, restartRefusal } from '../../../src/cli/dashboard/restart.js';
import { wrap } from '../../../src/cli/dashboard/styled-text.js';
import { textWidth } from '../../../src/cli/io/text-width.js';
import { posixQuote } from '../../../src/terminal/shell/quoting.js';
import { canonicalKey, KeyDecoder } from '../../../src/vt/input/key-decoder.js';
import { UndoingFilter } from '../../../src/vt/parser/undoing-filter.js';

function decode(...chunks) {
  const decoder = new KeyDecoder();
  return [...chunks.flatMap((chunk) => decoder.push(Buffer.from(chunk))), ...decoder.flush()];
}

const namesOf = (keys) => keys.map(({ name }) => name);

describe('the key decoder', () => {
  it.each([
    ['ctrl+\\', ['\x1c', '\x1b[92;5u', '\x1b[92;69:1u', '\x1b[27;5;92~', '\x1b[1105::92;5u']],
    ['ctrl+space', ['\0', '\x1b[32;5u', '\x1b[27;5;32~', '\x1b[50:64;6u', '\x1b[27;6;64~']],
    ['alt+n', ['\x1bn', '\x1b[110;3u', '\x1b[27;3;110~']],
    ['f9', ['\x1b[20~', '\x1b[20;129~']],
    ['up', ['\x1b[A', '\x1bOA', '\x1b[1;1:2A']],
    ['G', ['G', '\x1b[103;2u', '\x1b[103:71;2u']],
    ['escape', ['\x1b', '\x1b[27u']],
  ])('knows %s in each encoding', (name, encodings) => {
    expect(encodings.flatMap((each) => namesOf(decode(each)))).toEqual(encodings.map(() => name));
    expect(canonicalKey(name)).toBe(name);
  });

  it('takes no report for a key, whatever bytes it has', () => {
    const reports = ['\x1b[M\x1c\0q', '\x1b[<0;1;1M', '\x1b[I', '\x1b[12;5R', '\x1b[57441;2u'];
    expect(namesOf(decode(...reports))).toEqual(reports.map(() => 'other'));
    expect(decode('\x1b[92;5:3u')).toMatchObject([{ name: 'ctrl+\\', released: true }]);
    expect(namesOf(decode('\x1b\x1c'))).toEqual(['escape', 'ctrl+\\']);
  });

  it('finds a paste and its text wherever the input is split', () => {
    const input = Buffer.from('é\x1b[200~\x1c日\x1b[20x\x1b[201~\x1b[92;5u');
    for (let at = 0; at <= input.length; at++) {
      const keys = decode(input.subarray(0, at), input.subarray(at));
      expect(namesOf(keys).filter((name) => name !== 'paste')).toEqual(['é', 'ctrl+\\']);
      expect(keys.map(({ text }) => text).join('')).toBe('é\x1c日\x1b[20x');
    }
  });

  it('passes on every byte, in order', () => {
    const piece = fc.oneof(
      fc.uint8Array(),
      fc.constantFrom('\x1b', '\x1b[', '200~', '201~', 'M', '99999999;5u', ':'),
    );
    fc.assert(
      fc.property(fc.array(piece), (chunks) => {
        const output = Buffer.concat(decode(...chunks).map(({ bytes }) => bytes));
        expect(output).toEqual(Buffer.concat(chunks.map((chunk) => Buffer.from(chunk))));
      }),
    );
  });
});

describe('the keyboard', () => {
  function keyboardOf() {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const [input, names] = [new PassThrough(), []];
    const keyboard = new Keyboard(input);
    keyboard.start();
    const listen = () => keyboard.listen({ onKey: ({ name }) => names.push(name) });
    return { keyboard, names, listen, type: (keys) => input.emit('data', Buffer.from(keys)) };
  }

  it('gives up on a paste that never ends', async () => {
    const { names, listen, type } = keyboardOf();
    listen();
    type('\x1b[200~a');
    await vi.advanceTimersByTimeAsync(6000);
    type('\x1c');
    expect(names.at(-1)).toBe('ctrl+\\');
  });

  it('lets Ctrl-C end slow work, and drops what was typed for it', async () => {
    const { keyboard, names, listen, type } = keyboardOf();
    let signal;
    const never = (given) => new Promise(() => (signal = given));
    const held = keyboard.holdDuring(never, ({ name }) => name === 'ctrl+c');
    type('xy\x03z');
    await vi.advanceTimersByTimeAsync(1000);
    expect(signal.aborted).toBe(false);
    await vi.advanceTimersByTimeAsync(2000);
    await held;
    listen();
    expect([signal.aborted, names]).toEqual([true, ['ctrl+c', 'z']]);
  });

  it('leaves a detach key that was chosen before there was a dashboard as it is', () => {
    expect(reservedKeys({ detachKey: '^@', dashboardKey: 'ctrl+space' })).toEqual({
      detach: 'ctrl+space',
    });
    expect(reservedKeys({ detachKey: 'C-]', dashboardKey: 'none' })).toEqual({ detach: 'ctrl+]' });
  });
});

describe("undoing a session's output", () => {
  it('resets the colours that it changed, and pops only the titles that it pushed', () => {
    const filter = new UndoingFilter();
    const output = filter.push(Buffer.from('\x1b[23;0t\x1b[22;2t\x1b]11;#000\x07\x1b[?5h'));
    expect(String(output)).toBe('\x1b[22;2t\x1b]11;#000\x07\x1b[?5h');
    const undo = filter.undo(80);
    expect(undo).toContain('\x1b]111\x07\x1b[?5l');
    expect(undo).not.toContain('\x1b]110');
    expect(undo.split('\x1b[23;0t')).toHaveLength(3);
  });
});

describe('scrollback that a window already has', () => {
  const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => `${from + at}`);
  const drawn = (lines, before, visible = 2) => {
    const mark = { ...new AnsiScreen(before.join('\r\n')).mark(2), screen: [] };
    return plain(new AnsiScreen(lines.join('\r\n')).draw(visible, mark))
      .replace('\x0f', '')
      .split('\r\n');
  };

  it('is found after older lines have gone, and the screen is always drawn whole', () => {
    expect(drawn(numbers(50, 110), numbers(1, 100))).toEqual(numbers(99, 110));
    expect(drawn(numbers(1, 100), numbers(1, 100), 10)).toEqual(numbers(91, 100));
    expect(drawn(numbers(500, 600), numbers(1, 100))).toEqual(numbers(500, 600));
  });

  it('does not hide output that repeats earlier output', () => {
    const run = numbers(1, 40);
    expect(drawn([...run, ...run], run)).toEqual(['39', '40', ...run]);
  });
});

describe('wrapping', () => {
  it('fits the width and loses nothing', () => {
    const word = fc.constantFrom(
      ' ',
      'a',
      'word',
      '日本',
      styleText('red', 'red text', { validateStream: false }),
    );
    fc.assert(
      fc.property(
        fc.array(word, { maxLength: 60 }),
        fc.integer({ min: 2, max: 30 }),
        (words, width) => {
          const rows = wrap(words.join(''), width).map((row) => plain(row));
          expect(rows.join('')).toBe(plain(words.join('')));
          expect(Math.max(...rows.map(textWidth))).toBeLessThanOrEqual(width);
        },
      ),
    );
  });

  it('continues a style on the next row', () => {
    expect(wrap('\x1b[31mabcd\x1b[39mef', 3)).toEqual([
      '\x1b[31mabc\x1b[0m',
      '\x1b[31md\x1b[39mef',
    ]);
  });
});

describe('the line editor', () => {
  function edited(input, options) {
    const editor = new LineEditor('', options);
    for (const key of decode(...input)) editor.onKey(key);
    return editor;
  }

  it('edits whole characters, and keeps the lines of a pasted prompt', () => {
    expect(edited(['one two😀\x7f\x17x😀\x1b[Dy\x01>']).text).toBe('>one xy😀');
    expect(edited(['\x1b[200~a\r', '\nb\r\x1b[201~'], { multiline: true }).text).toBe('a\nb\n');
    expect(edited(['\x1b[200~secret\r\n\x1b[201~']).text).toBe('secret');
  });

  it('refuses a text that is too long, until it is cleared', () => {
    const paste = `\x1b[200~${'x'.repeat(2 << 20)}\x1b[201~`;
    expect([edited([paste]).overflowed, edited([paste, '\x15']).overflowed]).toEqual([true, false]);
  });
});

describe('restarting', () => {
  it("reads a program's arguments back from its command line", () => {
    fc.assert(
      fc.property(fc.array(fc.string({ unit: fc.constantFrom(..."a '\\\n$") })), (args) => {
        expect(argvOf(['ls', ...args.map(posixQuote)].join(' '))).toEqual(['ls', ...args]);
      }),
    );
  });

  it('never runs a command that was cut short', () => {
    expect(restartRefusal({ kind: 'terminal', command: 'x'.repeat(1023) })).toContain('too long');
  });
});
