// Distinguishes new text from a redraw, a spinner or a counter.

/* eslint-disable no-control-regex -- these are escape sequences */
const SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*|[ -/]*[0-~])/g;
const STYLE = /\x1b\[[\d;:]*m/g;

/** Moves that can take the cursor back to a row that it has left. */
const MOVES_UP = /\x1b(?:\[[\d;]*[AFHfdu]|[M8])/;
/* eslint-enable no-control-regex */

/** Counters and spinners are made of digits, symbols and single letters, as in `12s`. */
function wordsOf(output: string): string[] {
  const text = output.replace(STYLE, '').replace(SEQUENCE, ' ');
  return text.match(/\p{L}{2,}/gu) ?? [];
}

/** Whether `later`, which was printed directly after `earlier`, may be a new prompt. */
export function hasNewText(earlier: string, later: string): boolean {
  const [before, after] = [wordsOf(earlier), wordsOf(later)];
  const known = new Set(before);
  if (after.some((word) => !known.has(word))) return true;
  if (after.length === 0) return false;
  // A repeated prompt has no new words, but appears on a new line or replaces other words.
  const onNewLine = !MOVES_UP.test(later) && (later.includes('\n') || earlier.endsWith('\n'));
  return onNewLine || after.at(-1) !== before.at(-1);
}
