// Connects a display's keys and pastes to its session, while a person has control.
import { encodeKey } from '../../vt/input/keys.js';
import { Observable } from '../state/observable.js';
import type { Display } from './display.js';
import type { InputSender } from './input-sender.js';
import type { LineEditor, LineEffects } from './line-editor.js';
import { showPendingLine } from './pending-line.js';
import { splitText } from './split-text.js';

/** xterm.js sends these by itself, as soon as a program enables focus reporting. */
const FOCUS_REPORTS = ['\x1b[I', '\x1b[O'];

/** The default size of a session's input queue. */
const MAX_PASTE_MIB = 4;

export type Modifier = 'ctrl' | 'alt';

export interface KeyboardOptions {
  display: Display;
  sender: InputSender;
  /** Set for a session with pipes. */
  editor?: LineEditor;
  onInterrupt(): void;
  onGiveBack(): void;
  onProblem(message: string): void;
}

/** Ctrl-W closes the tab, and no page can prevent that. The browser can still be made to ask first. */
function confirmCloseByKey(signal: AbortSignal): void {
  let isCtrlDown = false;
  const onKey = ({ ctrlKey, target }: KeyboardEvent): void =>
    void (isCtrlDown = ctrlKey && target instanceof Element && target.matches('.xterm textarea'));
  addEventListener('keydown', onKey, { signal, capture: true });
  addEventListener('keyup', onKey, { signal, capture: true });
  addEventListener('blur', () => (isCtrlDown = false), { signal });
  const ask = (event: Event): void => {
    if (isCtrlDown) event.preventDefault();
  };
  addEventListener('beforeunload', ask, { signal });
}

export class Keyboard {
  /** The modifiers from the key row that apply to the next key. */
  readonly modifiers = new Observable<Modifier[]>([]);
  readonly #redrawLine?: () => void;
  readonly #effects: LineEffects = {
    send: (text) => this.options.sender.send(...splitText(text).map((text) => ({ text }))),
    echo: (text) => void this.options.display.write(text),
    interrupt: () => this.options.onInterrupt(),
    endInput: () => this.options.sender.send({ eof: true }),
  };

  /** It detaches when `signal` aborts. */
  constructor(
    private readonly options: KeyboardOptions,
    signal: AbortSignal,
  ) {
    const { display, sender, editor } = options;
    const { terminal } = display;
    this.#redrawLine = editor && showPendingLine(display, editor, signal);
    const listeners = [
      terminal.onData((text) => this.#type(text)),
      terminal.onBinary((bytes) => {
        if (!editor) sender.send({ data: Uint8Array.from(bytes, (each) => each.charCodeAt(0)) });
      }),
    ];
    const onPaste = (event: ClipboardEvent): void => {
      event.stopPropagation();
      event.preventDefault();
      this.paste(event.clipboardData?.getData('text/plain') ?? '');
    };
    terminal.element?.addEventListener('paste', onPaste, { capture: true, signal });
    confirmCloseByKey(signal);
    display.acceptsKey = (event) => this.#accepts(event);
    terminal.options.disableStdin = false;
    signal.addEventListener('abort', () => {
      for (const listener of listeners) listener.dispose();
      display.acceptsKey = undefined;
      terminal.options.disableStdin = true;
    });
  }

  toggle(modifier: Modifier): void {
    const held = this.modifiers.get();
    const others = held.filter((each) => each !== modifier);
    this.modifiers.set(held.includes(modifier) ? others : [...others, modifier]);
    this.options.display.terminal.focus();
  }

  /** Presses a key by its name, such as `escape` or `ctrl+c`. */
  press(key: string): void {
    this.options.display.terminal.input(this.#withModifiers(key) ?? key);
  }

  /** The node encodes a paste, since it knows the program's modes at the moment that it arrives. */
  paste(text: string): void {
    const { display, sender, editor, onProblem } = this.options;
    if (text === '') return;
    if (new Blob([text]).size > MAX_PASTE_MIB << 20)
      return onProblem(`The paste was not sent. It is larger than ${MAX_PASTE_MIB} MiB.`);
    display.terminal.scrollToBottom();
    if (editor) editor.paste(text, this.#effects);
    else sender.send(...splitText(text).map((paste) => ({ paste })));
    this.#redrawLine?.();
  }

  #type(typed: string): void {
    const { sender, editor } = this.options;
    if (typed === '' || FOCUS_REPORTS.includes(typed)) return;
    const isModified = typed.length === 1 && this.modifiers.get().length > 0;
    const text = (isModified && this.#withModifiers(typed)) || typed;
    if (editor) editor.type(text, this.#effects);
    else sender.send({ text });
    this.#redrawLine?.();
  }

  /** Uses up the modifiers. Returns `undefined` for a chord that has no encoding, such as Ctrl-1. */
  #withModifiers(key: string): string | undefined {
    const chord = [...this.modifiers.get(), key].join('+');
    this.modifiers.set([]);
    try {
      return encodeKey(chord, this.options.display.terminal.modes.applicationCursorKeysMode);
    } catch {
      // The key is typed without them, as on a real keyboard.
      return undefined;
    }
  }

  #accepts({ type, key, ctrlKey, shiftKey }: KeyboardEvent): boolean {
    const { terminal } = this.options.display;
    if (!ctrlKey) return !(shiftKey && key === 'Insert');
    if (key === '\\' && type === 'keydown') this.options.onGiveBack();
    const copies = key === 'c' && terminal.hasSelection();
    if (key === 'c' && type === 'keyup') terminal.clearSelection();
    return !(key === '\\' || copies || (shiftKey && /^v$/i.test(key)));
  }
}
