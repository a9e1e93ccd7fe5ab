// Finds out what is on the line at a shell's prompt, so that no trigger is joined to it.
import { steadyNow } from '../../system/clock.js';
import { LineRenderer } from '../../vt/text/line-renderer.js';
import { readLineDiscipline, type LineDiscipline } from '../input/line-discipline.js';
import { DIALECTS, type Dialect } from './dialects.js';
import type { Mark } from './marks.js';
import { NOTHING_TYPED } from './typed-input.js';
import type { ApplyContext } from '../../session/handler.js';
import { operate } from '../process/keeper-operation.js';
import { lastLine } from '../activity/questions.js';
import type { TerminalSession } from '../terminal-session.js';

/** `silent`: whatever reads the terminal did not answer. */
export type LineState = 'empty' | 'text' | 'silent';

/** An editor answers at once, unless it is asking something itself. */
const ANSWER_MS = 3000;

/** A key that has had no effect by then was taken literally, after a Ctrl-V. */
const LITERAL_MS = 250;

const INTERRUPT = '\x03';

/** Ctrl-E and Ctrl-U, for an editor without the hooks' keys. Line mode takes them too. */
export const END_AND_KILL_LINE = '\x05\x15';

/** The kernel's line holds at most 4 KiB, and echoes a control character as two. */
const REPRINT_BYTES = 8192;

/** How the kernel echoes arrows and other keys that are no text. */
const ECHOED_KEYS = /\^\[(?:\[[\d;?]*[A-Za-z~]|O[A-Z])|\^[@-_?]|\s/g;

/** These keys are no call's effect, and keep the exec's place in the order. */
const UNRECEIPTED: ApplyContext = {
  receipt: () => ({}),
  voidReceipt: {},
  releaseQueue() {},
  signal: undefined,
};

export class ShellLine {
  /** It holds until more input is written. */
  #found?: { op: number; state: LineState; wipe: string };
  #answer?: Extract<Mark, { kind: 'line' }>['holds'];
  #checking?: Promise<void>;

  constructor(private readonly session: TerminalSession) {}

  /** Absent while it needs a check. */
  get state(): LineState | undefined {
    const { stored, shell } = this.session;
    if (this.#found?.op === stored.lastOp) return this.#found.state;
    if (stored.typed.chars > 0 || stored.typed.entered) return undefined;
    // The hooks' key replaces what a program left unread. Any other trigger needs keys for that.
    return shell.hasKeys || !shell.doubted ? 'empty' : undefined;
  }

  /** The keys that rid an `empty` line of blanks, and of what a program left unread. */
  get wipe(): string {
    return this.#found?.op === this.session.stored.lastOp ? this.#found.wipe : '';
  }

  /** The screen's last line is as it was before any key was typed on it. */
  get looksUntouched(): boolean {
    const { session } = this;
    const { chars, from } = session.stored.typed;
    if (chars === 0) return true;
    const before = from === undefined ? '' : lastLine(session, from).trim();
    // An editor may have drawn its prompt again.
    return before !== '' && lastLine(session).trim().endsWith(before);
  }

  takeAnswer({ holds }: Extract<Mark, { kind: 'line' }>): void {
    this.#answer = holds;
  }

  /** A new prompt may have another line. */
  forget(): void {
    this.#found = undefined;
  }

  /** The shell itself must be reading the terminal. Concurrent callers share one check. */
  check(): Promise<void> {
    return (this.#checking ??= this.#check().finally(() => (this.#checking = undefined)));
  }

  async #check(): Promise<void> {
    const { shell, stored, link } = this.session;
    const dialect: Dialect | undefined = shell.kind && DIALECTS[shell.kind];
    if (shell.hasKeys && dialect?.keys) return this.#askEditor(dialect.keys.ask);
    const op = stored.lastOp;
    const discipline = link.terminal ? await readLineDiscipline(link.terminal) : undefined;
    if (op !== stored.lastOp) return;
    if (discipline?.lineMode) return this.#askKernel(discipline);
    if (stored.typed.chars === 0) this.#found = { op, state: 'empty', wipe: END_AND_KILL_LINE };
    else if (this.looksUntouched)
      // The screen shows nothing to lose. Only this resets an editor in any mode.
      await this.#type(INTERRUPT, { typed: NOTHING_TYPED });
    else this.#found = { op, state: 'text', wipe: '' };
  }

  async #askEditor(key: string): Promise<void> {
    const { session } = this;
    this.#answer = undefined;
    const op = await this.#type(key);
    await this.#until(() => this.#answer !== undefined);
    if (op !== session.stored.lastOp) return;
    const { entered, continued } = session.stored.typed;
    const holds: string | undefined = this.#answer;
    const isFirstLine = !continued && (holds === 'empty' || (holds === 'unmarked' && !entered));
    this.#found = { op, state: isFirstLine ? 'empty' : holds ? 'text' : 'silent', wipe: '' };
    if (isFirstLine) session.shell.lineIsEmpty();
  }

  async #askKernel(discipline: LineDiscipline): Promise<void> {
    const { stored, shell } = this.session;
    const { kill, interrupt } = discipline;
    const { chars, stray } = stored.typed;
    const { op, state } =
      chars > 0
        ? await this.#reprint(discipline)
        : ({ op: stored.lastOp, state: 'empty' } as const);
    if (op !== stored.lastOp) return;
    // The shell may have read part of a line already, after a Ctrl-D or a spell of raw mode.
    if (state === 'empty' && (chars > 0 || stray) && interrupt)
      return void (await this.#type(interrupt, { typed: NOTHING_TYPED }));
    const erase = kill ?? '';
    // Without its editor, zsh drops the line that follows a Ctrl-C.
    this.#found = { op, state, wipe: shell.kind === 'zsh' ? `${erase}\n` : erase };
  }

  async #reprint({ echo, reprint }: LineDiscipline): Promise<{ op: number; state: LineState }> {
    const { stored, output, link } = this.session;
    // With the echo off, nobody sees what is on the line.
    if (!echo || !reprint) return { op: stored.lastOp, state: echo ? 'text' : 'empty' };
    const from = output.logs.stdout.end;
    const echoed = (): Buffer => output.logs.stdout.read(from, REPRINT_BYTES).data;
    const isAnswered = (): boolean => echoed().includes('\n');
    let op = await this.#type(reprint);
    if (!(await this.#until(isAnswered, LITERAL_MS))) op = await this.#type(reprint);
    if (!(await this.#until(isAnswered))) return { op, state: 'silent' };
    await link.request({ type: 'flush' });
    const { partial } = new LineRenderer().push(echoed());
    return { op, state: partial.replace(ECHOED_KEYS, '') ? 'text' : 'empty' };
  }

  async #type(keys: string, set = {}): Promise<number> {
    const { session } = this;
    const op = session.stored.lastOp + 1;
    const queueLimit = session.host.settings['limits.inputQueue'];
    const write = {
      type: 'write',
      parts: [Buffer.from(keys)] as Uint8Array[],
      queueLimit,
    } as const;
    await operate(session, 'terminal.exec', write, UNRECEIPTED, { set });
    return op;
  }

  async #until(isDone: () => boolean, ms = ANSWER_MS): Promise<boolean> {
    const { session } = this;
    const deadline = steadyNow() + ms;
    while (!isDone() && !session.finished && steadyNow() < deadline)
      await session.changed.wait(deadline - steadyNow());
    return isDone();
  }
}
