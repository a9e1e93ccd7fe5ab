// Measures and shortens printable text by the cells that it takes on a terminal.
import { widthOf } from '../../vt/text/line-cells.js';

const ELLIPSIS = '\u2026';

function widthOfCharacter(character: string): number {
  return widthOf(character.codePointAt(0) ?? 0);
}

export function textWidth(text: string): number {
  let width = 0;
  for (const character of text) width += widthOfCharacter(character);
  return width;
}

/** Returns as many of the first characters as fit. */
function take(characters: Iterable<string>, width: number): string[] {
  const taken: string[] = [];
  for (const character of characters) {
    width -= widthOfCharacter(character);
    if (width < 0) break;
    taken.push(character);
  }
  return taken;
}

/** If the text is too wide, replaces its end with an ellipsis. */
export function fitEnd(text: string, width: number): string {
  if (textWidth(text) <= width) return text;
  return width < 1 ? '' : take(text, width - 1).join('') + ELLIPSIS;
}

/** Like `fitEnd`, but keeps the end, which matters most in a path. */
export function fitStart(text: string, width: number): string {
  if (textWidth(text) <= width) return text;
  const kept = take([...text].reverse(), width - 1).reverse();
  return width < 1 ? '' : ELLIPSIS + kept.join('');
}
