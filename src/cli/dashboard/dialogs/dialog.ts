// What a dialog is, what it may ask of the dashboard, and the parts that several dialogs share.
import type { SessionFacts } from '../../../protocol/session.js';
import type { Key } from '../../../vt/input/key-decoder.js';
import type { Lookup } from '../../options/lookup.js';
import type { LineEditor } from '../line-editor.js';
import type { PreviewDeps } from '../preview.js';
import type { SessionList } from '../session-list.js';
import type { KeyHint, Panel } from '../view/frame.js';

export interface Room {
  width: number;
  /** The most lines that the dialog can have. */
  height: number;
}

/** Takes the preview's place and the keys. */
export interface Dialog {
  onKey(key: Key): void;
  draw(room: Room): Panel & { keys: KeyHint[] };
  /** Hides the list. */
  fullScreen?: boolean;
  onClose?(): void;
}

export interface Host extends PreviewDeps {
  lookup: Lookup;
  list: SessionList;
  local: boolean;
  size: { rows: number; cols: number };
  may: { answer: boolean; operate: boolean };
  /** Opens a dialog over the present one. */
  push(dialog: Dialog): void;
  /** Closes the present dialog. */
  pop(): void;
  say(text: string): void;
  /** Marks the session's results as seen. */
  markSeen(sessionId: string): void;
  /** Runs work in the background, and shows `label` until it ends, and then its result or error. */
  run(label: string, work: () => Promise<string>): void;
  /** Like `run`, for work that decides where the next keys go. They wait until it ends. */
  runFirst(label: string, work: (signal: AbortSignal) => Promise<void>): void;
  /** If the first session is still selected, selects the second. */
  follow(sessionId: string, successorId: string): void;
  /** Attaches to the session, or opens it in the dashboard if it has no live terminal. */
  goTo(facts: SessionFacts, signal: AbortSignal): Promise<void>;
}

export function isCancel({ name }: Key): boolean {
  return name === 'escape' || name === 'ctrl+c';
}

/** Throws if some of what the user typed or pasted did not fit. */
export function wholeText(editor: LineEditor): string {
  if (editor.overflowed) throw new Error('That text is too long. Press Ctrl-U to clear it.');
  return editor.text;
}

/** A key that comes sooner than this was pressed before the user could read the screen. */
const READING_MS = 300;

/** Keeps a key that was typed ahead, or meant for something else, from deciding anything. */
export class ReadingTime {
  /** The screen has been shown for long enough, and now shows its keys. */
  over = false;
  #timer?: NodeJS.Timeout;
  #elapsed = false;

  constructor(private readonly redraw: () => void) {}

  /** Call whenever the screen is drawn. Returns `over`. */
  onDraw(): boolean {
    this.#timer ??= setTimeout(() => {
      this.#elapsed = true;
      this.redraw();
    }, READING_MS);
    return (this.over = this.#elapsed);
  }
}

/** Scrolls rows from their top. */
export class Scroller {
  /** The last row has been in view. */
  reachedEnd = false;
  #top = 0;
  #page = 1;

  /** Returns false if the key is not one that scrolls. */
  onKey({ name }: Key, letters = true): boolean {
    const moves: Partial<Record<string, number>> = {
      ...{ down: 1, up: -1, pagedown: this.#page, pageup: -this.#page },
      ...(letters && { j: 1, k: -1, space: this.#page, b: -this.#page }),
      ...(letters && { end: Infinity, G: Infinity, home: -Infinity, g: -Infinity }),
    };
    const by = moves[name];
    this.#top = Math.max(0, Math.min(this.#top + (by ?? 0), Number.MAX_SAFE_INTEGER));
    return by !== undefined;
  }

  toEnd(): void {
    this.#top = Number.MAX_SAFE_INTEGER;
  }

  draw(rows: string[], height: number): Pick<Panel, 'lines' | 'note'> {
    this.#page = Math.max(1, height - 1);
    this.#top = Math.min(this.#top, Math.max(0, rows.length - height));
    const end = Math.min(rows.length, this.#top + height);
    this.reachedEnd ||= height > 0 && end === rows.length;
    const note = rows.length > height ? `${this.#top + 1}-${end} of ${rows.length}` : undefined;
    return { lines: rows.slice(this.#top, end), note };
  }
}
