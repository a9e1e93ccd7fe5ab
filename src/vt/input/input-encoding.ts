// Encodes the params of `terminal.write` as the bytes to send to the program.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { controlCharacter, encodeKey } from './keys.js';
import type { Modes } from '../parser/modes.js';

const CTRL_D = '\x04';

/**
 * What could end a bracketed paste early, and have the rest of it run: the markers, any escape, and
 * the keys with which the kernel signals the program or stops its output.
 */
// eslint-disable-next-line no-control-regex -- these are the characters to be removed
const ENDS_PASTE = /\x1b\[20[01]~|[\x1b\x9b\x03\x11\x13\x1a\x1c]/g;

/** Each line end, whether CRLF, LF or CR, becomes one Enter, as in a desktop terminal. */
function encodePaste(text: string, modes: Modes | undefined): string {
  const lines = text.replace(/\r\n?|\n/g, modes ? '\r' : '\n');
  return modes?.bracketedPaste ? `\x1b[200~${lines.replace(ENDS_PASTE, '')}\x1b[201~` : lines;
}

function control(letter: string): string {
  const character = controlCharacter(letter);
  if (character !== undefined) return character;
  throw new HoldfastError('invalid_request', `There is no Ctrl-${quote(letter)}. Give a letter.`);
}

/**
 * Rewrites a write so that its trailing Enter, in whatever form, becomes `enter: true`. Returns
 * `undefined` if there is none. A lone carriage return is an interactive keystroke, and one after
 * Escape is Alt-Enter, so neither counts.
 */
export function splitTrailingEnter(
  params: Parsed<'terminal.write'>,
): Parsed<'terminal.write'> | undefined {
  const { text, keys, enter, newlineIsEnter } = params;
  if (enter) return params;
  const lastKey = keys?.at(-1);
  if (lastKey !== undefined && encodeKey(lastKey) === '\r')
    return { ...params, keys: keys?.slice(0, -1), enter: true };
  if (newlineIsEnter && text?.endsWith('\n'))
    return { ...params, text: text.slice(0, text.endsWith('\r\n') ? -2 : -1), enter: true };
  if (text && text.length > 1 && text.endsWith('\r') && text.at(-2) !== '\x1b')
    return { ...params, text: text.slice(0, -1), enter: true };
  return undefined;
}

/** `modes` is absent for a session on pipes. Enter is returned as a separate part. */
export function encodeInput(params: Parsed<'terminal.write'>, modes?: Modes): Uint8Array[] {
  const { text, paste, keys, controls, data, eof, enter } = params;
  const key = (name: string): string => {
    const sent = encodeKey(name, modes?.applicationCursor);
    // With pipes there is no line discipline to turn Enter into a newline.
    return !modes && sent === '\r' ? '\n' : sent;
  };
  let input: string | Uint8Array = data ?? text ?? '';
  if (paste !== undefined) input = encodePaste(paste, modes);
  else if (keys) input = keys.map(key).join('');
  else if (controls) input = controls.map(control).join('');
  else if (eof && modes) input = CTRL_D;
  return [input, enter ? key('enter') : '']
    .filter((part) => part.length > 0)
    .map((part) => (typeof part === 'string' ? Buffer.from(part) : part));
}
