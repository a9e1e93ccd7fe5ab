// Whether a line of output shows a typed line. Both are compared without their spaces, which
// terminals add and move as they wrap, and with one character for each byte.
import { FlatText } from '../text/flat-text.js';

/** This much of a typed line is enough to know it by. */
const OPENING_BYTES = 12;

const PROMPT = /(?:[$#%>]|\.\.\.)$/;
const AFTER_PROMPT = /(?:[$#%>]+|\.\.\.)(.*)/s;

export function withoutSpaces(bytes: Uint8Array): string {
  const flat = new FlatText(0, { dense: true });
  flat.push(bytes);
  return flat.bytes.toString('latin1');
}

/** How many of the typed characters the line holds in order, with anything between them. */
function countDrawn(typed: string, line: string): number {
  let drawn = 0;
  for (let at = -1; drawn < typed.length; drawn++) {
    if ((at = line.indexOf(typed.charAt(drawn), at + 1)) < 0) break;
  }
  return drawn;
}

export function isDrawnIn(line: string, typed: string): boolean {
  return countDrawn(typed, line) === typed.length;
}

/** The line ends in the middle of a drawing of the typed text. */
export function isPartlyDrawnIn(line: string, typed: string): boolean {
  const start = line.lastIndexOf(typed.slice(0, OPENING_BYTES));
  if (start < 0) return false;
  const drawn = countDrawn(typed, line.slice(start));
  // An editor repeats a character or two where it wraps.
  return drawn < typed.length && drawn >= 0.9 * (line.length - start);
}

/** The line is a prompt and then the typed text, or with `unfinished` could yet become that. */
export function followsPromptIn(line: string, typed: string, unfinished = false): boolean {
  const shown = AFTER_PROMPT.exec(line)?.[1];
  if (!shown) return false;
  return (
    shown.startsWith(typed.slice(0, OPENING_BYTES)) ||
    (unfinished && typed.startsWith(shown)) ||
    (line.endsWith(typed) && PROMPT.test(line.slice(0, -typed.length)))
  );
}
