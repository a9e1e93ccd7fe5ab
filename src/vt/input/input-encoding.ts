// The bytes that a write sends.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { controlCharacter, encodeKey } from './keys.js';
import type { Modes } from '../parser/modes.js';

const CTRL_D = '\x04';

/** Pasted text loses its escape characters, so that nothing in it can end the bracket. */
function bracketed(text: string): string {
  // eslint-disable-next-line no-control-regex -- these are the characters to be removed
  return `\x1b[200~${text.replace(/\x1b\[20[01]~/g, '').replace(/[\x1b\x9b]/g, '')}\x1b[201~`;
}

function control(letter: string): string {
  const character = controlCharacter(letter);
  if (character !== undefined) return character;
  throw new HoldfastError('invalid_request', `There is no Ctrl-${quote(letter)}. Give a letter.`);
}

/**
 * The same write with its final Enter, however that was given, as `enter`. Returns nothing if it has
 * none. A lone carriage return is a person's key, and one after Escape is Alt-Enter.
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

/** `modes` is absent for a session with pipes. Enter is a part of its own. */
export function encodeInput(params: Parsed<'terminal.write'>, modes?: Modes): Uint8Array[] {
  const { text, paste, keys, controls, data, eof, enter } = params;
  const key = (name: string): string => {
    const sent = encodeKey(name, modes?.applicationCursor);
    // No terminal is there to turn Enter into a line's end.
    return !modes && sent === '\r' ? '\n' : sent;
  };
  let input: string | Uint8Array = data ?? text ?? '';
  if (paste !== undefined) input = modes?.bracketedPaste ? bracketed(paste) : paste;
  else if (keys) input = keys.map(key).join('');
  else if (controls) input = controls.map(control).join('');
  else if (eof && modes) input = CTRL_D;
  return [input, enter ? key('enter') : '']
    .filter((part) => part.length > 0)
    .map((part) => (typeof part === 'string' ? Buffer.from(part) : part));
}
