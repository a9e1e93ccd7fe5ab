import { describe, expect, it } from 'vitest';
import { encodeKey } from '../../../src/vt/input/keys.js';

describe('a key', () => {
  it.each([
    ['enter Enter return', '\r'],
    ['tab Tab ctrl+i', '\t'],
    ['shift+tab BTab S-Tab', '\x1b[Z'],
    ['escape Esc ctrl+[', '\x1b'],
    ['backspace BSpace', '\x7f'],
    ['ctrl+c C-c ^C Ctrl-C Control+c', '\x03'],
    ['ctrl+space C-@', '\0'],
    ['arrow_up Up ArrowUp up_arrow', '\x1b[A'],
    ['ctrl+arrow_left C-Left', '\x1b[1;5D'],
    ['ctrl+shift+end', '\x1b[1;6F'],
    ['page_down PageDown NPage page-down', '\x1b[6~'],
    ['delete DC', '\x1b[3~'],
    ['insert', '\x1b[2~'],
    ['f1 F1', '\x1bOP'],
    ['f12', '\x1b[24~'],
    ['shift+f5', '\x1b[15;2~'],
    ['alt+x M-x', '\x1bx'],
    ['alt+enter', '\x1b\r'],
    ['alt+- M--', '\x1b-'],
    ['shift+a A', 'A'],
    ['+', '+'],
    ['🙂', '🙂'],
  ])('spelt %s is sent as %j', (spellings, sent) => {
    for (const spelling of spellings.split(' '))
      expect([spelling, encodeKey(spelling)]).toEqual([spelling, sent]);
  });

  it('follows the application cursor mode, if it is a cursor key with no modifier', () => {
    const keys = ['arrow_up', 'home', 'shift+arrow_up', 'delete'];
    expect(keys.map((key) => encodeKey(key, true))).toEqual([
      '\x1bOA',
      '\x1bOH',
      '\x1b[1;2A',
      '\x1b[3~',
    ]);
  });

  it.each(['', 'hello', 'f13', 'ctrl+', 'ctrl+1', 'hyper+a', 'constructor'])(
    'named %j is rejected',
    (name) => {
      expect(() => encodeKey(name)).toThrow('is not a key');
    },
  );
});
