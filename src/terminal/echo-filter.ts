// Finds the echo of typed text in the output, so that a wait for `DONE` is not met by the typing of
// `echo DONE`. What was typed stays in memory; only the echoes' ranges are stored.
//
// The kernel echoes exactly, and once. A line editor draws the text after its prompt, perhaps many
// times and in pieces. Text typed before a shell is ready gets both.
import type { Range } from '../protocol/session.js';
import { FlatText } from './flat-text.js';
import { Modes } from './mode-scanner.js';

const MAX_TYPED_LINES = 1024;
const MAX_LINE_BYTES = 16 << 10;
const ECHOES_KEPT = 64;

/** Only so many of the oldest and the newest typed lines are looked for in each line of output. */
const LOOKAHEAD = 8;

/** After this much output with no echo in it, none is expected any more. */
const PATIENCE_BYTES = 64 << 10;

/** This much of a typed line in one row means that the editor has wrapped it onto the next. */
const WRAPPED_BYTES = 20;

/** How much of a match's end must be in the typed text for the match to be in doubt. */
const TAIL_BYTES = 4;

const PROMPT = /(?:[$#%>]|\.\.\.)$/;
const AFTER_PROMPT = /(?:[$#%>]+|\.\.\.)(.*)/s;

const LF = 0x0a;

export interface Typing {
  text: string;
  /** The end of the output when it was typed, and the modes there. */
  cursor: number;
  modes: number[];
  /** The kernel is echoing. */
  echo: boolean;
  /** The program draws its own input, and shows a prompt. */
  atPrompt: boolean;
}

interface TypedLine {
  /** Without spaces, a character for each byte. */
  text: string;
  /** How much of it an editor has drawn. */
  drawn: number;
}

function dense(bytes: Uint8Array): string {
  const flat = new FlatText(0, { dense: true });
  flat.push(bytes);
  return flat.bytes.toString('latin1');
}

/** How far into `typed` one gets, from `from`, by finding its characters in order in `line`. */
function progressThrough(typed: string, from: number, line: string): number {
  let at = -1;
  while (from < typed.length && (at = line.indexOf(typed.charAt(from), at + 1)) >= 0) from++;
  return from;
}

export class EchoFilter {
  #awaitingKernel: TypedLine[] = [];
  #awaitingEditor: TypedLine[] = [];
  /** Drawn once by an editor that is still open, and so may draw them again. */
  #redrawable: TypedLine[] = [];
  /** Absent while no echo is expected. */
  #line?: FlatText;
  #lineStart = 0;
  #lineUsed = 0;
  #lineEdited = false;
  #modes = new Modes();
  #giveUpAt = 0;
  #changed = false;

  constructor(public echoes: Range[]) {}

  expect({ text, cursor, modes, echo, atPrompt }: Typing): void {
    const lines = text
      .split(/[\r\n]+/, MAX_TYPED_LINES)
      .map((line) => ({ text: dense(Buffer.from(line)).slice(0, MAX_LINE_BYTES), drawn: 0 }))
      .filter((line) => line.text !== '');
    if (lines.length === 0) return;
    this.#watchFrom(cursor, modes);
    // A full-screen program has no lines to speak of, so only an exact copy counts there.
    const exact = echo || this.#modes.alternateScreen;
    if (exact) this.#awaitingKernel = [...this.#awaitingKernel, ...lines].slice(-MAX_TYPED_LINES);
    if (!this.#modes.alternateScreen) {
      this.#awaitingEditor = [...this.#awaitingEditor, ...lines].slice(-MAX_TYPED_LINES);
    }
    this.#lineEdited ||= atPrompt && !exact;
  }

  /** For a line that was typed just before a crash: whatever the next line holds is its echo. */
  expectForgotten(cursor: number): void {
    this.#watchFrom(cursor, []);
    this.#awaitingEditor = [{ text: '', drawn: 0 }];
    this.#lineEdited = true;
  }

  /** Gives true if `echoes` has changed. */
  push(output: Uint8Array, cursor: number): boolean {
    this.#changed = false;
    if (this.#line && cursor > this.#line.cursor) this.#stop();
    let at = (this.#line?.cursor ?? 0) - cursor;
    for (let line; (line = this.#line) && at < output.length;) {
      const lineEnd = output.indexOf(LF, at) + 1;
      const end = Math.min(lineEnd || output.length, at + MAX_LINE_BYTES);
      line.push(output.subarray(at, end));
      at = end;
      this.#findKernelEchoes(line);
      if (end === lineEnd || line.length >= MAX_LINE_BYTES) this.#endLine(line);
      const expected = [this.#awaitingKernel, this.#awaitingEditor, this.#redrawable];
      if (line.cursor > this.#giveUpAt || expected.every(({ length }) => !length)) this.#stop();
    }
    return this.#changed;
  }

  /** Judges a match by where it ends. `undecided` holds only until its line does. */
  judge(match: Uint8Array, end: number): 'echo' | 'output' | 'undecided' {
    if (this.echoes.some((echo) => echo.start < end && end <= echo.end)) return 'echo';
    if (!this.#line || end <= this.#lineStart) return 'output';
    const tail = dense(match).slice(-TAIL_BYTES);
    const line = this.#line.bytes.toString('latin1');
    const afterPrompt = AFTER_PROMPT.exec(line)?.[1];
    const edited = this.#isEdited()
      ? [...this.#awaitingEditor, ...this.#redrawable]
      : this.#awaitingEditor.filter(({ text }) => afterPrompt && text.startsWith(afterPrompt));
    const typed = [...this.#awaitingKernel, ...edited];
    return typed.some(({ text }) => text === '' || text.includes(tail)) ? 'undecided' : 'output';
  }

  #watchFrom(cursor: number, modes: number[]): void {
    this.#giveUpAt = cursor + PATIENCE_BYTES;
    if (this.#line) return;
    this.#modes = new Modes(modes);
    this.#line = new FlatText(cursor, { dense: true, onCsi: (...csi) => this.#onCsi(...csi) });
    this.#lineStart = cursor;
  }

  #stop(): void {
    this.#awaitingKernel = [];
    this.#awaitingEditor = [];
    this.#redrawable = [];
    this.#line = undefined;
    this.#lineUsed = 0;
    this.#lineEdited = false;
  }

  /** Line editors turn bracketed paste on while they read a line, and off when they have it. */
  #isEdited(): boolean {
    return this.#lineEdited || (this.#modes.bracketedPaste && !this.#modes.alternateScreen);
  }

  #onCsi(params: string, final: string): void {
    const wasEdited = this.#isEdited();
    this.#modes.csi(params, final);
    if (!wasEdited || this.#isEdited()) return;
    // bash closes its editor after the line's end, and zsh before it.
    if (this.#line?.length) this.#lineEdited = true;
    else this.#redrawable = [];
  }

  #findKernelEchoes(line: FlatText): void {
    while (this.#awaitingKernel.length > 0) {
      const text = line.bytes.toString('latin1', this.#lineUsed);
      const found = this.#firstAwaited(this.#awaitingKernel, (typed) => text.includes(typed.text));
      if (!found) return;
      const start = this.#lineUsed + text.indexOf(found.text);
      this.#lineUsed = start + found.text.length;
      this.#noteCopy(line, start, found);
    }
  }

  #endLine(line: FlatText): void {
    const text = line.bytes.toString('latin1');
    const whole = { start: this.#lineStart, end: line.cursor };
    if (this.#lineUsed > 0 && this.#lineUsed === text.length) {
      this.#note({ start: line.cursorAt(text.length - 1), end: line.cursor });
    } else if (this.#isEdited()) {
      if (this.#editorDrew(text)) this.#note(whole);
      else this.#findRedraws(line, text);
    } else {
      // An editor that gives no sign of itself is known by its prompt.
      const prompted = (typed: TypedLine): boolean =>
        text.endsWith(typed.text) && PROMPT.test(text.slice(0, -typed.text.length));
      if (this.#firstAwaited(this.#awaitingEditor, prompted)) this.#note(whole);
    }
    if (!this.#modes.bracketedPaste) this.#redrawable = [];
    line.dropFirst(line.length);
    this.#lineStart = line.cursor;
    this.#lineUsed = 0;
    this.#lineEdited = false;
  }

  #editorDrew(text: string): boolean {
    const complete = (typed: TypedLine): boolean =>
      progressThrough(typed.text, typed.drawn, text) === typed.text.length;
    const found = this.#firstAwaited(this.#awaitingEditor, complete);
    if (found) this.#redrawable = [...this.#redrawable, found].slice(-2 * LOOKAHEAD);
    const [next] = this.#awaitingEditor;
    if (found || !next) return found !== undefined;
    const drawn = progressThrough(next.text, next.drawn, text);
    if (drawn - next.drawn < WRAPPED_BYTES) return false;
    next.drawn = drawn;
    return true;
  }

  #findRedraws(line: FlatText, text: string): void {
    for (const typed of this.#redrawable) {
      const start = typed.text ? text.indexOf(typed.text) : -1;
      if (start >= 0) this.#noteCopy(line, start, typed);
    }
  }

  /** Takes the first line that passes off the queue, with those before it, whose turn is past. */
  #firstAwaited(queue: TypedLine[], test: (typed: TypedLine) => boolean): TypedLine | undefined {
    const near = (index: number): boolean => index < LOOKAHEAD || index >= queue.length - LOOKAHEAD;
    return queue
      .splice(0, queue.findIndex((typed, index) => near(index) && test(typed)) + 1)
      .at(-1);
  }

  #noteCopy(line: FlatText, start: number, typed: TypedLine): void {
    this.#note({
      start: line.cursorAt(start),
      end: line.cursorAt(start + typed.text.length - 1) + 1,
    });
  }

  #note(echo: Range): void {
    const last = this.echoes.at(-1);
    this.echoes =
      last && echo.start <= last.end && echo.end >= last.start
        ? this.echoes.with(-1, {
            start: Math.min(last.start, echo.start),
            end: Math.max(last.end, echo.end),
          })
        : [...this.echoes, echo].slice(-ECHOES_KEPT);
    this.#giveUpAt = Math.max(this.#giveUpAt, echo.end + PATIENCE_BYTES);
    this.#changed = true;
  }
}
