import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { encodeKey } from '../../../src/vt/input/keys.js';
import { parseMark } from '../../../src/terminal/shell/marks.js';
import { afterTyping, NOTHING_TYPED } from '../../../src/terminal/shell/typed-input.js';
import { anyText, chunkSizes, cut, joined, mutated } from '../../support/fuzz-inputs.js';

describe('a key', () => {
  it('is encoded in a few bytes or rejected with invalid_request, for any name', () => {
    const piece = fc.constantFrom(
      ...'^+-_ cß😀',
      'ctrl+',
      'M-',
      'shift+',
      'arrow',
      'up',
      'f5',
      'btab',
      'constructor',
    );
    fc.assert(
      fc.property(mutated(joined(piece, 4)), fc.boolean(), (name, application) => {
        let sent;
        try {
          sent = encodeKey(name.toString(), application);
        } catch (error) {
          return void expect(error.code).toBe('invalid_request');
        }
        expect(sent).toMatch(/^.{1,7}$/su);
      }),
    );
  });

  it("has xterm's number for its modifiers, in any order and spelling", () => {
    const bits = { shift: 1, S: 1, alt: 2, Meta: 2, ctrl: 4, C: 4 };
    const modifiers = fc.array(fc.constantFrom(...Object.keys(bits)), { minLength: 1 });
    const key = fc.constantFrom(['Arrow_Up', 1, 'A'], ['page-down', 6, '~'], ['F1', 1, 'P']);
    fc.assert(
      fc.property(
        modifiers,
        key,
        fc.constantFrom('+', '-'),
        (held, [name, number, final], joint) => {
          const code = 1 + held.reduce((all, each) => all | bits[each], 0);
          expect(encodeKey([...held, name].join(joint))).toBe(`\x1b[${number};${code}${final}`);
        },
      ),
    );
  });
});

describe("a shell's mark", () => {
  it('round-trips any command and any directory', () =>
    fc.assert(
      fc.property(anyText, fc.nat(255), (text, status) => {
        const start = `C;holdfast=key;by=7;text=${encodeURIComponent(text)}`;
        expect(parseMark(start, 'key')).toEqual({ kind: 'start', by: 7, text });
        const cwd = `/${text};cwd=/;id=other`;
        const end = `D;${status};holdfast=key;by=7;id=c1;stopped=1,2,;cwd=${cwd}`;
        expect(parseMark(end, 'key')).toEqual({
          kind: 'end',
          by: 7,
          commandId: 'c1',
          exitCode: status,
          stoppedJobs: ['1', '2'],
          cwd,
        });
      }),
    ));

  it("is accepted only with the session's key in the right field", () => {
    const marks = fc
      .tuple(
        fc.constantFrom('A', 'P', 'C', 'D;0'),
        fc.constantFrom('key', 'keys', 'ke'),
        fc.constantFrom('', ';text=%e9%', ';cwd=;holdfast=key;by=1'),
      )
      .map(([kind, key, rest]) => `${kind};holdfast=${key};by=1${rest}`);
    fc.assert(
      fc.property(mutated(marks).map(String), (body) => {
        if (parseMark(body, 'key')) expect(/holdfast=([^;]*)/.exec(body)[1]).toBe('key');
      }),
    );
  });
});

describe('typed input', () => {
  it('is counted from the last Enter or Ctrl-C, for any chunking', () =>
    fc.assert(
      fc.property(
        joined(fc.constantFrom(...'aé😀 \x7f\b\x15\x03\r')),
        chunkSizes,
        (keys, sizes) => {
          const line = Buffer.from(keys.replaceAll('\x03', '\r').split('\r').at(-1));
          expect(afterTyping(NOTHING_TYPED, cut(Buffer.from(keys), sizes), 7)).toMatchObject({
            chars: line.length,
            from: line.length > 0 ? 7 : undefined,
            entered: keys.lastIndexOf('\r') > keys.lastIndexOf('\x03'),
          });
        },
      ),
    ));
});
