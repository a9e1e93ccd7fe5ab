// Heuristics for whether a line of output shows a typed line. Both are compared as Latin-1 bytes,
// without spaces, because terminals add and move spaces when they wrap.
import { FlatText } from '../text/flat-text.js';

/** A prefix of this length is enough to recognise a typed line. */
const PREFIX_BYTES = 12;

const PROMPT = /(?:[$#%>]|\.\.\.)$/;
const AFTER_PROMPT = /(?:[$#%>]+|\.\.\.)(.*)/s;

export function withoutSpaces(bytes: Uint8Array): string {
  const flat = new FlatText(0, { dense: true });
  flat.push(bytes);
  return flat.bytes.toString('latin1');
}

/** Returns the length of the longest prefix of `typed` that is a subsequence of `line`. */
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

/** Whether the line ends partway through the typed text. */
export function isPartlyDrawnIn(line: string, typed: string): boolean {
  const start = line.lastIndexOf(typed.slice(0, PREFIX_BYTES));
  if (start < 0) return false;
  const drawn = countDrawn(typed, line.slice(start));
  // An editor repeats a character or two where it wraps.
  return drawn < typed.length && drawn >= 0.9 * (line.length - start);
}

/** Whether the line is a prompt followed by the typed text. `unfinished` also accepts a prefix. */
export function followsPromptIn(line: string, typed: string, unfinished = false): boolean {
  const shown = AFTER_PROMPT.exec(line)?.[1];
  if (!shown) return false;
  return (
    shown.startsWith(typed.slice(0, PREFIX_BYTES)) ||
    (unfinished && typed.startsWith(shown)) ||
    (line.endsWith(typed) && PROMPT.test(line.slice(0, -typed.length)))
  );
}
