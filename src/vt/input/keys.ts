// Key names, and the bytes that an xterm sends for them.
import { HoldfastError, quote } from '../../protocol/errors.js';

const CSI = '\x1b[';
const SS3 = '\x1bO';

const SHIFT = 1;
const ALT = 2;
const CTRL = 4;

const MODIFIERS = new Map(
  Object.entries({
    ...{ shift: SHIFT, s: SHIFT },
    ...{ alt: ALT, meta: ALT, option: ALT, m: ALT, a: ALT },
    ...{ ctrl: CTRL, control: CTRL, c: CTRL },
  }),
);

// Names are looked up in lower case, without `_`.
const CHARACTER_KEYS = new Map(
  Object.entries({ enter: '\r', tab: '\t', escape: '\x1b', backspace: '\x7f', space: ' ' }),
);
const CURSOR_KEYS = new Map(
  Object.entries({ up: 'A', down: 'B', right: 'C', left: 'D', home: 'H', end: 'F' }),
);
const LETTER_KEYS = new Map(Object.entries({ f1: 'P', f2: 'Q', f3: 'R', f4: 'S' }));
const TILDE_KEYS = new Map(
  Object.entries({
    ...{ insert: 2, delete: 3, pageup: 5, pagedown: 6 },
    ...{ f5: 15, f6: 17, f7: 18, f8: 19, f9: 20, f10: 21, f11: 23, f12: 24 },
  }),
);
const OTHER_SPELLINGS = new Map(
  Object.entries({
    ...{ return: 'enter', cr: 'enter', esc: 'escape', bspace: 'backspace', bs: 'backspace' },
    ...{ del: 'delete', dc: 'delete', ins: 'insert', ic: 'insert' },
    ...{ pgup: 'pageup', ppage: 'pageup', pgdn: 'pagedown', npage: 'pagedown' },
  }),
);

/** Returns the control character for Ctrl plus `character`, if there is one. */
export function controlCharacter(character: string): string | undefined {
  if (/^[@-_a-z]$/.test(character)) return String.fromCharCode(character.charCodeAt(0) & 0x1f);
  return new Map([
    [' ', '\0'],
    ['?', '\x7f'],
    ['/', '\x1f'],
  ]).get(character);
}

function withModifiers(character: string, modifiers: number): string | undefined {
  let sent: string | undefined = character;
  if (modifiers & SHIFT) sent = character === '\t' ? `${CSI}Z` : character.toUpperCase();
  if (modifiers & CTRL && character === '\x7f') sent = '\b';
  else if (modifiers & CTRL && character >= ' ') sent = controlCharacter(character);
  return sent !== undefined && modifiers & ALT ? `\x1b${sent}` : sent;
}

function namedKey(name: string, modifiers: number, applicationCursor: boolean): string | undefined {
  name = name
    .toLowerCase()
    .replace(/[_ -]/g, '')
    .replace(/^arrow|arrow$/, '');
  if (name === 'btab' || name === 'backtab') return withModifiers('\t', modifiers | SHIFT);
  name = OTHER_SPELLINGS.get(name) ?? name;
  const character = CHARACTER_KEYS.get(name);
  if (character) return withModifiers(character, modifiers);
  const number = TILDE_KEYS.get(name);
  if (number) return `${CSI}${number}${modifiers ? `;${modifiers + 1}` : ''}~`;
  const letter = CURSOR_KEYS.get(name) ?? LETTER_KEYS.get(name);
  if (!letter) return undefined;
  if (modifiers) return `${CSI}1;${modifiers + 1}${letter}`;
  return (applicationCursor || LETTER_KEYS.has(name) ? SS3 : CSI) + letter;
}

export function encodeKey(key: string, applicationCursor = false): string {
  let rest = key.replace(/^\^(?=.$)/, 'ctrl+');
  let modifiers = 0;
  for (let chord; (chord = /^([a-z]+)[+-](.+)$/is.exec(rest)); rest = chord[2] ?? '') {
    const modifier = MODIFIERS.get(chord[1]?.toLowerCase() ?? '');
    if (!modifier) break;
    modifiers |= modifier;
  }
  const sent =
    [...rest].length === 1
      ? withModifiers(rest, modifiers)
      : namedKey(rest, modifiers, applicationCursor);
  if (sent !== undefined) return sent;
  throw new HoldfastError(
    'invalid_request',
    `${quote(key)} is not a key. Use one character, a name such as enter, tab, escape, arrow_up, ` +
      'page_down or f5, or a chord such as ctrl+c.',
  );
}
