// A field of text, with the usual editing keys of a shell.
import type { Key } from '../../vt/input/key-decoder.js';
import { printable } from '../io/printable.js';
import { fitEnd, fitStart, textWidth } from '../io/text-width.js';

/** In characters. Longer input is refused, and never cut short. */
const MAX_LENGTH = 1 << 20;

export class LineEditor {
  /** Set once some input was too long. Cleared with the text. */
  overflowed = false;
  #before: string;
  #after = '';
  /** The last piece of a paste ended with a carriage return, which a line feed may follow. */
  #afterReturn = false;

  /** Without `multiline`, pasted line ends become spaces, and a last one is dropped. */
  constructor(
    text = '',
    private readonly options: { hidden?: boolean; multiline?: boolean } = {},
  ) {
    this.#before = text;
  }

  get text(): string {
    const text = this.#before + this.#after;
    return this.options.multiline ? text : text.replace(/\n+$/, '').replaceAll('\n', ' ');
  }

  set text(text: string) {
    [this.#before, this.#after, this.overflowed] = [text, '', false];
  }

  /** Returns false if the key is not one that edits. */
  onKey({ name, text }: Key): boolean {
    if (text !== undefined) {
      const piece = this.#afterReturn ? text.replace(/^\n/, '') : text;
      this.#afterReturn = text.endsWith('\r');
      return this.#insert(piece.replace(/\r\n?/g, '\n'));
    }
    const [before, after] = [this.#before, this.#after];
    const previous = [...before.slice(-2)].at(-1) ?? '';
    const [next = ''] = after;
    const head = before.slice(0, before.length - previous.length);
    const set = (left: string, right: string): true => {
      [this.#before, this.#after] = [left, right];
      this.overflowed &&= left + right !== '';
      return true;
    };
    switch (name) {
      case 'backspace':
      case 'ctrl+h':
        return set(head, after);
      case 'delete':
      case 'ctrl+d':
        return set(before, after.slice(next.length));
      case 'left':
      case 'ctrl+b':
        return set(head, previous + after);
      case 'right':
      case 'ctrl+f':
        return set(before + next, after.slice(next.length));
      case 'home':
      case 'ctrl+a':
        return set('', before + after);
      case 'end':
      case 'ctrl+e':
        return set(before + after, '');
      case 'ctrl+u':
        return set('', after);
      case 'ctrl+k':
        return set(before, '');
      case 'ctrl+w':
        return set(before.slice(0, before.trimEnd().lastIndexOf(' ') + 1), after);
      case 'ctrl+j':
      case 'shift+enter':
        return Boolean(this.options.multiline) && this.#insert('\n');
      default:
        return false;
    }
  }

  /** Shows the text around the cursor. A hidden text does not even show its length. */
  draw(width: number, focused = true): string {
    const shown = (text: string): string =>
      this.options.hidden ? '' : printable(text.replaceAll('\n', '\u21b5').replaceAll('\t', ' '));
    const [before, after] = [
      shown(this.#before.slice(-2 * width)),
      shown(this.#after.slice(0, 2 * width)),
    ];
    if (!focused) return fitStart(before + after, width);
    const [cursor = ' ', ...rest] = after;
    const left = fitStart(before, width - 2 - Math.min(rest.length, width >> 2));
    const right = fitEnd(rest.join(''), width - textWidth(left + cursor));
    return `${left}\x1b[7m${cursor}\x1b[27m${right}`;
  }

  #insert(text: string): true {
    this.overflowed ||= this.#before.length + this.#after.length + text.length > MAX_LENGTH;
    if (!this.overflowed) this.#before += text;
    return true;
  }
}
