// Judges from a program's output whether it is still editing the answer to the same question, or has
// taken the answer and gone on. When in doubt it has gone on, since keys can't be taken back.
import { yieldIfBusy } from '../../system/time-slices.js';
import { Emulator } from '../screen/emulator.js';
import { rowText } from '../screen/rows.js';
import type { Size } from '../size.js';

/** Text of this length before the cursor is no coincidence, wherever the editor has put it. */
const DISTINCTIVE_LENGTH = 8;

/** What password prompts show for each character: asterisks or bullets. */
const MASKS = /^[*\u2022\u25cf\u25aa]+$/;

/** `unchanged` means that the screen shows nothing of the typed text. */
export type AnswerProgress = 'unchanged' | 'editing' | 'taken';

/** The text is compared without spaces and case, because editors wrap, pad and transform it. */
interface View {
  /** Every line of the screen and its scrollback. A wrapped line counts as one. */
  lines: string[];
  cursorLine: number;
  /** The cursor's line, up to the cursor. */
  beforeCursor: string;
  cursorHidden: boolean;
}

function squeeze(text: string): string {
  return text.replace(/\s/g, '').toLowerCase();
}

function viewOf({ core }: Emulator): View {
  const { lines: rows, ybase, x, y } = core.buffers.active;
  const cursorHidden = core.coreService.isCursorHidden;
  const view: View = { lines: [], cursorLine: 0, beforeCursor: '', cursorHidden };
  for (let index = 0; index < rows.length; index++) {
    const row = rows.get(index);
    const start = (row.isWrapped && view.lines.pop()) || '';
    if (index === ybase + y) {
      view.cursorLine = view.lines.length;
      view.beforeCursor = start + squeeze(rowText(row, x));
    }
    view.lines.push(start + squeeze(rowText(row, core.cols)));
  }
  return view;
}

/** Whether `line` is the question and then the answer. The end of the question, a hint, may be gone. */
function endsWithAnswer(line: string, question: string, typed: string): boolean {
  if (line.endsWith(typed) && question.startsWith(line.slice(0, line.length - typed.length)))
    return true;
  return line.startsWith(question) && MASKS.test(line.slice(question.length));
}

/** For a program that draws its own cursor: the answer starts where a line first differs. */
function containsAnswer(line: string, before: string, typed: string): boolean {
  let same = 0;
  while (same < line.length && line[same] === before[same]) same++;
  const rest = line.slice(Math.max(0, same - typed.length), same + typed.length);
  return line !== before && (rest.includes(typed) || MASKS.test(line.charAt(same)));
}

export class AnswerLine {
  readonly #emulator: Emulator;
  #question?: View;

  constructor(size: Size) {
    this.#emulator = new Emulator(size);
  }

  /** The first call takes the output that ends with the question. */
  async push(output: Uint8Array): Promise<void> {
    for (let at = 0; at < output.length; at += this.#emulator.feed(output.subarray(at)))
      await yieldIfBusy();
    this.#question ??= viewOf(this.#emulator);
  }

  /** `answer` is all that has been typed since the question. */
  progress(answer: string): AnswerProgress {
    const [now, typed] = [viewOf(this.#emulator), squeeze(answer)];
    const { lines, cursorLine, beforeCursor } = this.#question ?? now;
    const upToCursor = now.lines.slice(0, now.cursorLine).join('') + now.beforeCursor;
    if (typed.length >= DISTINCTIVE_LENGTH && upToCursor.endsWith(typed.slice(-DISTINCTIVE_LENGTH)))
      return 'editing';
    // An editor may break a long answer into lines of its own.
    if (now.cursorLine > cursorLine) {
      const sinceQuestion = now.lines.slice(cursorLine, now.cursorLine).join('') + now.beforeCursor;
      const continues = now.beforeCursor !== '' && typed.endsWith(now.beforeCursor);
      return continues && sinceQuestion === beforeCursor + typed ? 'editing' : 'taken';
    }
    if (now.cursorLine === cursorLine && now.lines.join('') === lines.join('')) return 'unchanged';
    const isShown = now.cursorHidden
      ? now.lines.some((line, at) => containsAnswer(line, lines[at] ?? '', typed))
      : now.cursorLine === cursorLine && endsWithAnswer(now.beforeCursor, beforeCursor, typed);
    return isShown ? 'editing' : 'taken';
  }

  dispose(): void {
    this.#emulator.dispose();
  }
}
