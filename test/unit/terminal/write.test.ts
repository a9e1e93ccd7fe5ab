// The steps of `terminal.write` that need no process.
import { describe, expect, it } from 'vitest';
import { checkLineLength, encodeWrite } from '../../../src/terminal/input/encode-write.js';
import { expectEcho } from '../../../src/terminal/input/expect-echo.js';
import { typedAfterWrite } from '../../../src/terminal/input/typed-after-write.js';
import { Modes } from '../../../src/vt/parser/modes.js';
import { memoryLog, memoryStore } from './memory-store.js';

const LINE_MODE = { lineMode: true, echo: true };
const PASSWORD_MODE = { lineMode: true, echo: false };
const RAW_MODE = { lineMode: false, echo: false };

const encode = (params, terminal) =>
  encodeWrite(params, params, { pty: true, modes: new Modes([]), lineBytes: 0, ...terminal });

describe('encodeWrite', () => {
  it('tracks the echo of text, but not of a single key or on pipes', () => {
    expect(encode({ text: 'ls', enter: true })).toMatchObject({ bytes: 3, echoText: 'ls' });
    expect(encode({ text: 'y' }).echoText).toBeUndefined();
    expect(encode({ text: 'ls' }, { pty: false })).toMatchObject({
      echoText: undefined,
      keystrokes: [],
    });
  });

  it('sends a secret in one piece with its Enter, and does not expose its text', () => {
    const { parts, echoText } = encode({ text: 'hunter2', enter: true, secret: true });
    expect([parts.map(String), echoText]).toEqual([['hunter2\r'], undefined]);
  });
});

describe('checkLineLength', () => {
  it('counts what is already on the line, and allows a long line only in raw mode', () => {
    const write = encode({ text: 'x'.repeat(500) }, { lineBytes: 4000 });
    expect(() => checkLineLength(write, LINE_MODE)).toThrow('line of 4500 bytes');
    expect(() => checkLineLength(write, undefined)).toThrow('line mode');
    expect(() => checkLineLength(write, RAW_MODE)).not.toThrow();
  });
});

describe('expectEcho', () => {
  it.each([
    ['line mode', '', LINE_MODE, true, 1],
    ['a password prompt', 'Password: ', PASSWORD_MODE, false, 0],
    ["a REPL's prompt", '>>> ', RAW_MODE, true, 1],
    ['raw mode without a prompt', 'working', RAW_MODE, false, 1],
  ])('in %s', (_, printed, discipline, isCertain, expectations) => {
    const expected = [];
    const output = {
      scanner: { modes: new Modes([]), cursor: printed.length },
      echoes: { expect: (echo) => expected.push(echo) },
      logs: { stdout: memoryLog(printed) },
    };
    expect(expectEcho(output, 'text', discipline)).toBe(isCertain);
    expect(expected).toHaveLength(expectations);
  });
});

describe('typedAfterWrite', () => {
  function typedIn(phase, params, discipline) {
    const { store } = memoryStore();
    store.commit({ set: { shell: { ...store.state.shell, phase } } });
    const output = { logs: { stdout: memoryLog('$ ') } };
    const activity = { current: { state: 'busy' } };
    return typedAfterWrite({ store, output, activity }, encode(params), discipline);
  }

  it("counts text at a prompt, and text that is typed ahead, as being on the shell's line", () => {
    expect(typedIn('prompt', { text: 'ech' }, RAW_MODE)).toMatchObject({ chars: 3, from: 2 });
    expect(typedIn('running', { text: 'ech' }, LINE_MODE).chars).toBe(3);
  });

  it('counts input for a command in raw mode only as possibly unread', () => {
    expect(typedIn('running', { text: 'jjj' }, RAW_MODE)).toMatchObject({ chars: 0, stray: true });
  });
});
