// Finds the echo of typed text in the output, so that a wait for `DONE` is not met by the typing of
// `echo DONE`. What was typed stays in memory; only the echoes' ranges are stored.
//
// The kernel echoes exactly, and once. A line editor draws the text after its prompt, perhaps many
// times and in pieces. Text typed before a shell is ready gets both.
import type { Range } from '../../protocol/session.js';
import { FlatText } from '../text/flat-text.js';
import { Modes } from '../parser/modes.js';
import { withoutSpaces, followsPromptIn, isDrawnIn, isPartlyDrawnIn } from './typed-line.js';

const MAX_TYPED_LINES = 1024;
const MAX_LINE_BYTES = 16 << 10;
const ECHOES_KEPT = 64;

/** Only so many of the oldest and the newest typed lines are looked for in each line of output. */
const LOOKAHEAD = 8;

/** After this much output with no echo in it, none is expected any more. */
const PATIENCE_BYTES = 64 << 10;

/** How much of a match's end must be in the typed text for the match to be in doubt. */
const TAIL_BYTES = 4;

const LF = 0x0a;

interface ExpectedEcho {
  text: string;
  /** The end of the output when it was typed, and the modes there. */
  cursor: number;
  modes: number[];
  /** The kernel is echoing. */
  echo: boolean;
  /** The program draws its own input, and shows a prompt. */
  atPrompt: boolean;
}

function findNear(queue: string[], test: (typed: string) => boolean): number {
  return queue.findIndex(
    (typed, index) => (index < LOOKAHEAD || index >= queue.length - LOOKAHEAD) && test(typed),
  );
}

/** Takes the first line that passes off the queue, with those before it, whose turn is past. */
function takeFirst(queue: string[], test: (typed: string) => boolean): string | undefined {
  return queue.splice(0, findNear(queue, test) + 1).at(-1);
}

export class EchoFilter {
  #awaitingKernel: string[] = [];
  #awaitingEditor: string[] = [];
  /** Drawn once by an editor that is still open, and so may draw them again. */
  #redrawable: string[] = [];
  /** Absent while no echo is expected. */
  #line?: FlatText;
  #lineStart = 0;
  /** How much of the line the kernel's echoes have taken. */
  #lineUsed = 0;
  #lineEdited = false;
  #modes = new Modes();
  #giveUpAt = 0;
  /** From here on, the output is the echo of an exec's trigger, if its command then starts. */
  #triggerAt = Infinity;

  constructor(public echoes: Range[]) {}

  expect({ text, cursor, modes, echo, atPrompt }: ExpectedEcho): void {
    const lines = text
      .split(/[\r\n]+/, MAX_TYPED_LINES)
      .map((line) => withoutSpaces(Buffer.from(line)).slice(0, MAX_LINE_BYTES))
      .filter(Boolean);
    if (lines.length === 0) return;
    this.#watchFrom(cursor, modes);
    // A full-screen program has no lines to speak of, so only an exact copy counts there.
    const { alternateScreen } = this.#modes;
    const added = (queue: string[]): string[] => [...queue, ...lines].slice(-MAX_TYPED_LINES);
    if (echo || alternateScreen) this.#awaitingKernel = added(this.#awaitingKernel);
    else this.#lineEdited ||= atPrompt;
    if (!alternateScreen) this.#awaitingEditor = added(this.#awaitingEditor);
  }

  /** For a line that was typed just before a crash: whatever the next line holds is its echo. */
  expectUnknownLine(cursor: number): void {
    this.#watchFrom(cursor, []);
    this.#awaitingEditor = [''];
    this.#lineEdited = true;
  }

  beginTrigger(cursor: number): void {
    this.#triggerAt = cursor;
  }

  /** `echo` is all up to the command's first mark. Without it, the command never started. */
  endTrigger(echo?: Range): void {
    this.#triggerAt = Infinity;
    if (!echo) return;
    this.#stop();
    this.#note(echo);
  }

  /** Gives true if `echoes` has changed. */
  push(output: Uint8Array, cursor: number): boolean {
    const before = this.echoes;
    if (this.#line && cursor > this.#line.cursor) this.#stop();
    let at = (this.#line?.cursor ?? 0) - cursor;
    for (let line; (line = this.#line) && at < output.length;) {
      const lineEnd = output.indexOf(LF, at) + 1;
      const end = Math.min(lineEnd || output.length, at + MAX_LINE_BYTES);
      line.push(output.subarray(at, end));
      at = end;
      const text = line.bytes.toString('latin1');
      this.#findKernelEchoes(line, text);
      if (text.length >= MAX_LINE_BYTES || (end === lineEnd && !this.#onlyWraps(text))) {
        this.#endLine(line, text);
      }
      const expected = [this.#awaitingKernel, this.#awaitingEditor, this.#redrawable];
      if (line.cursor > this.#giveUpAt || expected.every(({ length }) => !length)) this.#stop();
    }
    return this.echoes !== before;
  }

  /** Judges a match by where it ends. `undecided` holds only until its line does. */
  judge(match: Uint8Array, end: number): 'echo' | 'output' | 'undecided' {
    if (this.echoes.some((echo) => echo.start < end && end <= echo.end)) return 'echo';
    if (end > this.#triggerAt) return 'undecided';
    if (!this.#line || end <= this.#lineStart) return 'output';
    const tail = withoutSpaces(match).slice(-TAIL_BYTES);
    const text = this.#line.bytes.toString('latin1');
    const edited = this.#isEdited()
      ? [...this.#awaitingEditor, ...this.#redrawable]
      : this.#awaitingEditor.filter((typed) => followsPromptIn(text, typed, true));
    const doubted = (typed: string): boolean => typed === '' || typed.includes(tail);
    return [...this.#awaitingKernel, ...edited].some(doubted) ? 'undecided' : 'output';
  }

  #watchFrom(cursor: number, modes: number[]): void {
    this.#giveUpAt = cursor + PATIENCE_BYTES;
    if (this.#line) return;
    this.#modes = new Modes(modes);
    this.#line = new FlatText(cursor, { dense: true, onCsi: (...csi) => this.#onCsi(...csi) });
    this.#beginLine(cursor);
  }

  #beginLine(cursor: number): void {
    this.#lineStart = cursor;
    this.#lineUsed = 0;
    this.#lineEdited = false;
  }

  #stop(): void {
    this.#awaitingKernel = [];
    this.#awaitingEditor = [];
    this.#redrawable = [];
    this.#line = undefined;
  }

  /** Most line editors turn bracketed paste on while they read a line, and off when they have it. */
  #isEdited(): boolean {
    return this.#lineEdited || (this.#modes.bracketedPaste && !this.#modes.alternateScreen);
  }

  /** Whether an editor drew `typed` in this line. One that gives no sign is known by its prompt. */
  #isEditing(text: string, typed: string): boolean {
    return this.#isEdited() || followsPromptIn(text, typed);
  }

  #onCsi(params: string, final: string): void {
    // The editor has gone back up, to draw its line again.
    if (final === 'A' && this.#redrawable.length > 0) this.#lineEdited = true;
    const wasEdited = this.#isEdited();
    this.#modes.csi(params, final);
    if (!wasEdited || this.#isEdited()) return;
    // bash closes its editor after the line's end, and zsh before it.
    if (this.#line?.length) this.#lineEdited = true;
    else this.#redrawable = [];
  }

  /** An editor goes on to the next row of a long line with a line feed too, which does not end it. */
  #onlyWraps(text: string): boolean {
    const some = (test: (typed: string) => boolean): boolean =>
      findNear(this.#awaitingEditor, test) >= 0 || this.#redrawable.some(test);
    // Another typed line, which begins the same way, may be the one that was drawn.
    const whole = (typed: string): boolean => text.endsWith(typed);
    return (
      some((typed) => isPartlyDrawnIn(text, typed) && this.#isEditing(text, typed)) && !some(whole)
    );
  }

  #findKernelEchoes(line: FlatText, text: string): void {
    const next = (typed: string): boolean => text.includes(typed, this.#lineUsed);
    for (let found; (found = takeFirst(this.#awaitingKernel, next));) {
      const start = text.indexOf(found, this.#lineUsed);
      this.#lineUsed = start + found.length;
      this.#noteCopy(line, start, found);
    }
  }

  #endLine(line: FlatText, text: string): void {
    if (this.#lineUsed > 0 && this.#lineUsed === text.length) {
      this.#note({ start: line.cursorAt(text.length - 1), end: line.cursor });
    } else this.#findEditorEchoes(line, text);
    line.dropFirst(line.length);
    this.#beginLine(line.cursor);
  }

  #findEditorEchoes(line: FlatText, text: string): void {
    const drawn = (typed: string): boolean =>
      this.#isEditing(text, typed) && isDrawnIn(text, typed);
    const found = takeFirst(this.#awaitingEditor, drawn);
    if (found !== undefined) {
      this.#redrawable = [...this.#redrawable, found].slice(-2 * LOOKAHEAD);
      return this.#note({ start: this.#lineStart, end: line.cursor });
    }
    if (!this.#isEdited() && text !== '') this.#redrawable = [];
    for (const typed of this.#redrawable) {
      if (typed && text.includes(typed)) this.#noteCopy(line, text.indexOf(typed), typed);
    }
  }

  #noteCopy(line: FlatText, start: number, typed: string): void {
    this.#note({ start: line.cursorAt(start), end: line.cursorAt(start + typed.length - 1) + 1 });
  }

  #note(echo: Range): void {
    const last = this.echoes.at(-1);
    const touches = last && echo.start <= last.end && echo.end >= last.start;
    this.echoes = touches
      ? this.echoes.with(-1, {
          start: Math.min(last.start, echo.start),
          end: Math.max(last.end, echo.end),
        })
      : [...this.echoes, echo].slice(-ECHOES_KEPT);
    this.#giveUpAt = Math.max(this.#giveUpAt, echo.end + PATIENCE_BYTES);
  }
}
