// Finds the echo of typed text in the output, so that typing `echo DONE` does not satisfy a wait
// for `DONE`. The typed text stays in memory; only the ranges of the echoes are stored.
//
// There are two kinds of echo. The kernel echoes exactly, and once. A line editor such as readline
// draws the text after its prompt, possibly several times and in pieces. Text typed before a shell
// is ready gets both kinds.
import type { Range } from '../../protocol/session.js';
import { FlatText } from '../text/flat-text.js';
import { Modes } from '../parser/modes.js';
import { withoutSpaces, followsPromptIn, isDrawnIn, isPartlyDrawnIn } from './typed-line.js';

const MAX_TYPED_LINES = 1024;
const MAX_LINE_BYTES = 16 << 10;
const MAX_ECHOES = 64;

/** Each output line is compared only with this many of the oldest and newest typed lines. */
const LOOKAHEAD = 8;

/** After this much output without an echo, the filter stops expecting one. */
const ECHO_WINDOW_BYTES = 64 << 10;

/** A match may be an echo if the typed text contains this many of its last bytes. */
const TAIL_BYTES = 4;

const LF = 0x0a;

interface ExpectedEcho {
  text: string;
  /**
   * The end of the output when the text was typed. `modes` are the terminal modes at that point.
   */
  cursor: number;
  modes: number[];
  /** The kernel is echoing. */
  echo: boolean;
  /** The program is showing a prompt, and draws its own input. */
  atPrompt: boolean;
}

function findNear(queue: string[], test: (typed: string) => boolean): number {
  return queue.findIndex(
    (typed, index) => (index < LOOKAHEAD || index >= queue.length - LOOKAHEAD) && test(typed),
  );
}

/** Dequeues and returns the first line that passes `test`, discarding the lines before it. */
function takeFirst(queue: string[], test: (typed: string) => boolean): string | undefined {
  return queue.splice(0, findNear(queue, test) + 1).at(-1);
}

export class EchoFilter {
  #awaitingKernel: string[] = [];
  #awaitingEditor: string[] = [];
  /** Lines that a still-active editor has drawn once, and may draw again. */
  #redrawable: string[] = [];
  /** The current line of output. Absent while no echo is expected. */
  #line?: FlatText;
  #lineStart = 0;
  /** How much of the current line has been matched to kernel echoes. */
  #matchedLength = 0;
  #lineEdited = false;
  #modes = new Modes();
  #stopAt = 0;
  /**
   * Output from this cursor on is the echo of the line that triggers an exec, if the command
   * starts.
   */
  #triggerAt = Infinity;

  constructor(public echoes: Range[]) {}

  expect({ text, cursor, modes, echo, atPrompt }: ExpectedEcho): void {
    const lines = text
      .split(/[\r\n]+/, MAX_TYPED_LINES)
      .map((line) => withoutSpaces(Buffer.from(line)).slice(0, MAX_LINE_BYTES))
      .filter(Boolean);
    if (lines.length === 0) return;
    this.#watchFrom(cursor, modes);
    // A full-screen program has no line structure, so only an exact copy counts as an echo.
    const { alternateScreen } = this.#modes;
    const withLines = (queue: string[]): string[] => [...queue, ...lines].slice(-MAX_TYPED_LINES);
    if (echo || alternateScreen) this.#awaitingKernel = withLines(this.#awaitingKernel);
    else this.#lineEdited ||= atPrompt;
    if (!alternateScreen) this.#awaitingEditor = withLines(this.#awaitingEditor);
  }

  /** For a line typed just before a crash, whose text is lost: treats the next line as its echo. */
  expectUnknownLine(cursor: number): void {
    this.#watchFrom(cursor, []);
    this.#awaitingEditor = [''];
    this.#lineEdited = true;
  }

  beginTrigger(cursor: number): void {
    this.#triggerAt = cursor;
  }

  /**
   * `echo` is the output before the command's first mark. It is absent if the command never
   * started.
   */
  endTrigger(echo?: Range): void {
    this.#triggerAt = Infinity;
    if (!echo) return;
    this.#stop();
    this.#addEcho(echo);
  }

  /** Consumes output that starts at `cursor`. Returns true if `echoes` has changed. */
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
      if (text.length >= MAX_LINE_BYTES || (end === lineEnd && !this.#isSoftWrap(text))) {
        this.#endLine(line, text);
      }
      const expected = [this.#awaitingKernel, this.#awaitingEditor, this.#redrawable];
      if (line.cursor > this.#stopAt || expected.every(({ length }) => !length)) this.#stop();
    }
    return this.echoes !== before;
  }

  /** Classifies a match by where it ends. `undecided` is resolved once its line is complete. */
  judge(match: Uint8Array, end: number): 'echo' | 'output' | 'undecided' {
    if (this.echoes.some((echo) => echo.start < end && end <= echo.end)) return 'echo';
    if (end > this.#triggerAt) return 'undecided';
    if (!this.#line || end <= this.#lineStart) return 'output';
    const tail = withoutSpaces(match).slice(-TAIL_BYTES);
    const text = this.#line.bytes.toString('latin1');
    const edited = this.#isEditorActive()
      ? [...this.#awaitingEditor, ...this.#redrawable]
      : this.#awaitingEditor.filter((typed) => followsPromptIn(text, typed, true));
    const mayBeEcho = (typed: string): boolean => typed === '' || typed.includes(tail);
    return [...this.#awaitingKernel, ...edited].some(mayBeEcho) ? 'undecided' : 'output';
  }

  #watchFrom(cursor: number, modes: number[]): void {
    this.#stopAt = cursor + ECHO_WINDOW_BYTES;
    if (this.#line) return;
    this.#modes = new Modes(modes);
    this.#line = new FlatText(cursor, { dense: true, onCsi: (...csi) => this.#onCsi(...csi) });
    this.#beginLine(cursor);
  }

  #beginLine(cursor: number): void {
    this.#lineStart = cursor;
    this.#matchedLength = 0;
    this.#lineEdited = false;
  }

  #stop(): void {
    this.#awaitingKernel = [];
    this.#awaitingEditor = [];
    this.#redrawable = [];
    this.#line = undefined;
  }

  /** Most line editors turn bracketed paste on while they read a line, and off afterwards. */
  #isEditorActive(): boolean {
    return this.#lineEdited || (this.#modes.bracketedPaste && !this.#modes.alternateScreen);
  }

  /** An editor that does not use bracketed paste is recognised by its prompt. */
  #isDrawnByEditor(text: string, typed: string): boolean {
    return this.#isEditorActive() || followsPromptIn(text, typed);
  }

  #onCsi(params: string, final: string): void {
    // The editor moved the cursor up to redraw its line.
    if (final === 'A' && this.#redrawable.length > 0) this.#lineEdited = true;
    const wasEditorActive = this.#isEditorActive();
    this.#modes.csi(params, final);
    if (!wasEditorActive || this.#isEditorActive()) return;
    // bash turns bracketed paste off after the line feed, and zsh before it.
    if (this.#line?.length) this.#lineEdited = true;
    else this.#redrawable = [];
  }

  /** Whether a line feed only wraps a long line that an editor is still drawing. */
  #isSoftWrap(text: string): boolean {
    const some = (test: (typed: string) => boolean): boolean =>
      findNear(this.#awaitingEditor, test) >= 0 || this.#redrawable.some(test);
    // The drawn text may instead be all of another typed line that has the same prefix.
    const isComplete = (typed: string): boolean => text.endsWith(typed);
    return (
      some((typed) => isPartlyDrawnIn(text, typed) && this.#isDrawnByEditor(text, typed)) &&
      !some(isComplete)
    );
  }

  #findKernelEchoes(line: FlatText, text: string): void {
    const next = (typed: string): boolean => text.includes(typed, this.#matchedLength);
    for (let found; (found = takeFirst(this.#awaitingKernel, next));) {
      const start = text.indexOf(found, this.#matchedLength);
      this.#matchedLength = start + found.length;
      this.#addExactEcho(line, start, found);
    }
  }

  #endLine(line: FlatText, text: string): void {
    if (this.#matchedLength > 0 && this.#matchedLength === text.length) {
      this.#addEcho({ start: line.cursorAt(text.length - 1), end: line.cursor });
    } else this.#findEditorEchoes(line, text);
    line.dropFirst(line.length);
    this.#beginLine(line.cursor);
  }

  #findEditorEchoes(line: FlatText, text: string): void {
    const drawn = (typed: string): boolean =>
      this.#isDrawnByEditor(text, typed) && isDrawnIn(text, typed);
    const found = takeFirst(this.#awaitingEditor, drawn);
    if (found !== undefined) {
      this.#redrawable = [...this.#redrawable, found].slice(-2 * LOOKAHEAD);
      return this.#addEcho({ start: this.#lineStart, end: line.cursor });
    }
    if (!this.#isEditorActive() && text !== '') this.#redrawable = [];
    for (const typed of this.#redrawable) {
      if (typed && text.includes(typed)) this.#addExactEcho(line, text.indexOf(typed), typed);
    }
  }

  #addExactEcho(line: FlatText, start: number, typed: string): void {
    this.#addEcho({
      start: line.cursorAt(start),
      end: line.cursorAt(start + typed.length - 1) + 1,
    });
  }

  #addEcho(echo: Range): void {
    const last = this.echoes.at(-1);
    const touches = last && echo.start <= last.end && echo.end >= last.start;
    this.echoes = touches
      ? this.echoes.with(-1, {
          start: Math.min(last.start, echo.start),
          end: Math.max(last.end, echo.end),
        })
      : [...this.echoes, echo].slice(-MAX_ECHOES);
    this.#stopAt = Math.max(this.#stopAt, echo.end + ECHO_WINDOW_BYTES);
  }
}
