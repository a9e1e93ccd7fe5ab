// Finds out whether the line at a shell's prompt is empty, so that an exec's trigger is never
// appended to a half-typed command. It asks the line editor if that has the hooks' keys, and
// otherwise the kernel.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import type { ApplyContext } from '../../session/handler.js';
import { steadyNow } from '../../system/clock.js';
import { LineRenderer } from '../../vt/text/line-renderer.js';
import { readLineDiscipline, type LineDiscipline } from '../input/line-discipline.js';
import { lastLine } from '../output/recent-text.js';
import type { SessionOutput } from '../output/session-output.js';
import type { KeeperOperations } from '../process/keeper-operations.js';
import type { ProcessLink } from '../process/process-link.js';
import type { TerminalEntry, TerminalStore } from '../stored-state.js';
import { DIALECTS, type Dialect } from './dialects.js';
import type { LineContent } from './marks.js';
import type { ShellTracker } from './shell-tracker.js';
import { NOTHING_TYPED } from './typed-input.js';

/** `unresponsive`: the program that reads the terminal did not reply. */
type LineState = 'empty' | 'text' | 'unresponsive';

/** A line editor replies at once, unless it is asking a question of its own. */
const REPLY_TIMEOUT_MS = 3000;

/** A key that has had no effect by then was inserted literally, after a Ctrl-V. */
const LITERAL_KEY_MS = 250;

const CTRL_C = '\x03';

/** Ctrl-E and Ctrl-U, for an editor without the hooks' keys. They also clear the line in line mode. */
export const END_AND_KILL_LINE = '\x05\x15';

/** The kernel's line holds at most 4 KiB, and a control character is echoed as two bytes. */
const REPRINT_BYTES = 8192;

/** The kernel's echo of whitespace, arrows and other keys that are not text. */
const ECHOED_KEYS = /\^\[(?:\[[\d;?]*[A-Za-z~]|O[A-Z])|\^[@-_?]|\s/g;

/**
 * The keys that a check types are not the exec's effect. They get no receipt, and do not release
 * its queue.
 */
const WITHOUT_RECEIPT: ApplyContext = {
  receipt: () => ({}),
  voidReceipt: {},
  releaseQueue() {},
  signal: undefined,
};

interface Deps {
  shell: Pick<ShellTracker, 'kind' | 'hasKeys' | 'mayHaveInput' | 'onLineEmpty'>;
  output: Pick<SessionOutput, 'logs'>;
  link: Pick<ProcessLink, 'terminal'>;
  keeper: Pick<KeeperLink, 'request'>;
  keeperOperations: Pick<KeeperOperations, 'perform' | 'queueLimit'>;
}

export class ShellLine {
  /** The last check's result. It is valid while `op` is the last keeper operation. */
  #result?: { op: number; state: LineState; clearKeys: string };
  #report?: LineContent;
  #checking?: Promise<void>;

  constructor(
    private readonly store: Pick<TerminalStore, 'state' | 'finished' | 'changed'>,
    private readonly deps: Deps,
  ) {}

  /** Absent if `check` must be called first. */
  get state(): LineState | undefined {
    const { lastOp, typed } = this.store.state;
    const { shell } = this.deps;
    if (this.#result?.op === lastOp) return this.#result.state;
    if (typed.chars > 0 || typed.entered) return undefined;
    // The hooks' key binding discards input that a program left unread. A typed trigger does not.
    return shell.hasKeys || !shell.mayHaveInput ? 'empty' : undefined;
  }

  /** The keys that clear blanks, and input that a program left unread, from an `empty` line. */
  get clearKeys(): string {
    return this.#result?.op === this.store.state.lastOp ? this.#result.clearKeys : '';
  }

  /** The last line of the output looks as it did before any key was typed on it. */
  get looksUntouched(): boolean {
    const { chars, from } = this.store.state.typed;
    const log = this.deps.output.logs.stdout;
    if (chars === 0) return true;
    const before = from === undefined ? '' : lastLine(log, from).trim();
    // `endsWith`, because an editor may have drawn its prompt again.
    return before !== '' && lastLine(log).trim().endsWith(before);
  }

  onReport(content: LineContent): void {
    this.#report = content;
  }

  /** A new prompt has a new line. */
  onPrompt(): void {
    this.#result = undefined;
  }

  /**
   * Call this only while the shell itself is reading the terminal. Concurrent callers share one
   * check.
   */
  check(): Promise<void> {
    return (this.#checking ??= this.#check().finally(() => (this.#checking = undefined)));
  }

  async #check(): Promise<void> {
    const { state } = this.store;
    const { shell, link } = this.deps;
    const dialect: Dialect | undefined = shell.kind && DIALECTS[shell.kind];
    if (shell.hasKeys && dialect?.keys) return this.#askEditor(dialect.keys.ask);
    const op = state.lastOp;
    const discipline = link.terminal ? await readLineDiscipline(link.terminal) : undefined;
    if (op !== state.lastOp) return;
    if (discipline?.lineMode) return this.#askKernel(discipline);
    if (state.typed.chars === 0) {
      this.#result = { op, state: 'empty', clearKeys: END_AND_KILL_LINE };
    } else if (this.looksUntouched) {
      // The screen shows nothing that would be lost, and only Ctrl-C resets an editor in every mode.
      await this.#type(CTRL_C, { typed: NOTHING_TYPED });
    } else {
      this.#result = { op, state: 'text', clearKeys: '' };
    }
  }

  async #askEditor(key: string): Promise<void> {
    const { state } = this.store;
    this.#report = undefined;
    const op = await this.#type(key);
    await this.#waitUntil(() => this.#report !== undefined);
    if (op !== state.lastOp) return;
    const { entered, continued } = state.typed;
    // The compiler does not know that `onReport` may have run during the wait.
    const content = this.#report as LineContent | undefined;
    const isEmpty = !continued && (content === 'empty' || (content === 'unmarked' && !entered));
    const notEmpty = content ? 'text' : 'unresponsive';
    this.#result = { op, state: isEmpty ? 'empty' : notEmpty, clearKeys: '' };
    if (isEmpty) this.deps.shell.onLineEmpty();
  }

  async #askKernel(discipline: LineDiscipline): Promise<void> {
    const { store } = this;
    const { kill = '', interrupt } = discipline;
    const { chars, stray } = store.state.typed;
    const { op, state } =
      chars > 0
        ? await this.#reprintLine(discipline)
        : ({ op: store.state.lastOp, state: 'empty' } as const);
    if (op !== store.state.lastOp) return;
    // The shell may already have read part of a line, after a Ctrl-D or a period of raw mode.
    if (state === 'empty' && (chars > 0 || stray) && interrupt)
      return void (await this.#type(interrupt, { typed: NOTHING_TYPED }));
    // Without its line editor, zsh drops the line that follows a Ctrl-C.
    this.#result = { op, state, clearKeys: this.deps.shell.kind === 'zsh' ? `${kill}\n` : kill };
  }

  /** Types the kernel's reprint key (Ctrl-R), and reads the line from its echo. */
  async #reprintLine({ echo, reprint }: LineDiscipline): Promise<{ op: number; state: LineState }> {
    const { output, keeper } = this.deps;
    // Without echo, nobody can see the line, so there is nothing to preserve.
    if (!echo || !reprint) return { op: this.store.state.lastOp, state: echo ? 'text' : 'empty' };
    const from = output.logs.stdout.end;
    const echoed = (): Buffer => output.logs.stdout.read(from, REPRINT_BYTES).data;
    const isReprinted = (): boolean => echoed().includes('\n');
    let op = await this.#type(reprint);
    if (!(await this.#waitUntil(isReprinted, LITERAL_KEY_MS))) op = await this.#type(reprint);
    if (!(await this.#waitUntil(isReprinted))) return { op, state: 'unresponsive' };
    await keeper.request({ type: 'flush' });
    const { partial } = new LineRenderer().push(echoed());
    return { op, state: partial.replace(ECHOED_KEYS, '') ? 'text' : 'empty' };
  }

  /** Returns the number of the keeper operation. */
  async #type(keys: string, set: TerminalEntry['set'] = {}): Promise<number> {
    const { keeperOperations } = this.deps;
    const op = this.store.state.lastOp + 1;
    await keeperOperations.perform(
      'terminal.exec',
      { type: 'write', parts: [Buffer.from(keys)], queueLimit: keeperOperations.queueLimit },
      WITHOUT_RECEIPT,
      { set },
    );
    return op;
  }

  async #waitUntil(isDone: () => boolean, ms = REPLY_TIMEOUT_MS): Promise<boolean> {
    const { store } = this;
    const deadline = steadyNow() + ms;
    while (!isDone() && !store.finished && steadyNow() < deadline)
      await store.changed.wait(deadline - steadyNow());
    return isDone();
  }
}
