// Edits a line of input for a program on pipes, where no terminal driver does it. It draws nothing.

/** In UTF-16 units. A longer line is sent as it grows, and only its end can still be edited. */
const MAX_LINE_LENGTH = 16 << 10;
const HISTORY_LINES = 100;

/** One key: an escape sequence, a control character, or a run of text. */
// eslint-disable-next-line no-control-regex -- keys are control characters
const KEY = /\x1b[[O][0-?]*[@-~]|\x1b[^]?|[^\P{Cc}\t]|[\P{Cc}\t]+/gu;

const graphemes = new Intl.Segmenter();

export interface LineEffects {
  /** Sends text to the program. */
  send(text: string): void;
  /** Shows text as if the program had printed it. */
  echo(text: string): void;
  interrupt(): void;
  endInput(): void;
}

export class LineEditor {
  /** The line's text on each side of the caret. */
  before = '';
  after = '';
  #history: string[] = [];
  /** How many lines back the shown line is, and the unfinished line that it has replaced. */
  #recall = { depth: 0, draft: '' };

  /** `keys` are the bytes that a terminal would send. */
  type(keys: string, effects: LineEffects): void {
    for (const [key] of keys.matchAll(KEY)) this.#press(key, effects);
  }

  /** Sends the complete lines. The rest stays to be edited. */
  paste(text: string, effects: LineEffects): void {
    const lines = text.replace(/\r\n?/g, '\n');
    const end = lines.lastIndexOf('\n') + 1;
    if (end > 0) {
      this.#submit(this.before + lines.slice(0, end), effects);
      this.before = '';
    }
    this.#insert(lines.slice(end), effects);
  }

  #press(key: string, effects: LineEffects): void {
    const { before, after } = this;
    const line = before + after;
    const previous = graphemes.segment(before).containing(before.length - 1)?.index ?? 0;
    const next = before.length + (graphemes.segment(after).containing(0)?.segment.length ?? 0);
    // Application cursor mode sends `ESC O` where normal mode sends `ESC [`.
    switch (key.replace('\x1bO', '\x1b[')) {
      case '\r':
      case '\n':
        this.#remember(line);
        this.#show('');
        return this.#submit(`${line}\n`, effects);
      case '\x03':
        this.#show('');
        effects.echo(`${visible(line)}^C\n`);
        return effects.interrupt();
      case '\x04':
        if (line === '') return effects.endInput();
        if (after !== '') return this.#erase(before.length, next);
        this.#show('');
        return this.#submit(line, effects);
      case '\x7f':
        return this.#erase(previous, before.length);
      case '\x1b[3~':
        return this.#erase(before.length, next);
      case '\x15':
        return this.#erase(0, before.length);
      case '\x0b':
        return this.#erase(before.length, line.length);
      // Browsers keep Ctrl-W for closing the tab, so Ctrl-Backspace and Alt-Backspace do the same.
      case '\x17':
      case '\b':
      case '\x1b\x7f':
        return this.#erase(wordStart(before), before.length);
      case '\x1b[D':
      case '\x02':
        return this.#show(line, previous);
      case '\x1b[C':
      case '\x06':
        return this.#show(line, next);
      case '\x1b[1;5D':
      case '\x1b[1;3D':
      case '\x1bb':
        return this.#show(line, wordStart(before));
      case '\x1b[1;5C':
      case '\x1b[1;3C':
      case '\x1bf':
        return this.#show(line, line.length - after.replace(/^\s*\S*/, '').length);
      case '\x1b[H':
      case '\x01':
        return this.#show(line, 0);
      case '\x1b[F':
      case '\x05':
        return this.#show(line);
      case '\x1b[A':
        return this.#recallLine(1);
      case '\x1b[B':
        return this.#recallLine(-1);
      default:
        if (/^[\P{Cc}\t]/u.test(key)) this.#insert(key, effects);
    }
  }

  #show(line: string, caret = line.length): void {
    [this.before, this.after] = [line.slice(0, caret), line.slice(caret)];
  }

  #erase(start: number, end: number): void {
    const line = this.before + this.after;
    this.#show(line.slice(0, start) + line.slice(end), start);
  }

  #insert(text: string, effects: LineEffects): void {
    this.before += text;
    if (this.before.length + this.after.length <= MAX_LINE_LENGTH) return;
    this.#submit(this.before, effects);
    this.before = '';
  }

  #submit(text: string, effects: LineEffects): void {
    this.#recall = { depth: 0, draft: '' };
    effects.echo(visible(text));
    effects.send(text);
  }

  #remember(line: string): void {
    if (line !== '' && line !== this.#history.at(-1))
      this.#history = [...this.#history, line].slice(-HISTORY_LINES);
  }

  #recallLine(step: number): void {
    const depth = this.#recall.depth + step;
    if (depth < 0 || depth > this.#history.length) return;
    const draft = this.#recall.depth === 0 ? this.before + this.after : this.#recall.draft;
    this.#recall = { depth, draft };
    this.#show(this.#history[this.#history.length - depth] ?? draft);
  }
}

function wordStart(text: string): number {
  let start = text.trimEnd().length;
  while (start > 0 && !/\s/.test(text.charAt(start - 1))) start--;
  return start;
}

/** Pasted control characters reach the program, but must not act on the screen. */
function visible(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]/gu, '\ufffd');
}
