// Emits one `needs_input` event for each question that a program asks. A program with an event loop
// waits for input all the time, so its output decides whether it has asked something new.
import type { Activity } from '../../protocol/session.js';
import { WATCHED_MS } from '../../session/inbox/unseen.js';
import { steadyNow } from '../../system/clock.js';
import { hasNewText } from '../../vt/text/redraws.js';
import { lastLine, readWholeCharacters } from '../output/recent-text.js';
import type { SessionOutput } from '../output/session-output.js';
import type { Question, TerminalStore } from '../stored-state.js';

/**
 * New output is compared with this much earlier output, which holds a frame of most full-screen
 * programs.
 */
const COMPARED_BYTES = 16 << 10;

/** Output this soon after input is the input's echo, or a redraw that it caused. */
const REACTION_MS = 1000;

/**
 * With no input in between, a follow-up question must stay unchanged for this long, doubling with each
 * one. So a program that keeps logging while it polls its terminal soon stops emitting events.
 */
const FIRST_STABLE_MS = 500;
const MAX_STABLE_MS = 16_000;

/**
 * A program such as `top` draws whole frames at a steady rate, and new text in a frame is no question.
 * So a frame must stay unchanged for this multiple of the interval before it.
 */
const FRAME_STABLE_FACTOR = 1.5;

// eslint-disable-next-line no-control-regex -- it is an escape sequence
const CURSOR_HOME = /\x1b\[(?:1;1)?H/;

export type QuestionOutput = Pick<SessionOutput, 'logs' | 'scanner' | 'lastOutputAt'>;

/** The result of the latest sample. See activity-watch.ts. */
interface SampledActivity {
  readonly current: Activity;
  readonly isAsking: boolean;
  readonly invalidatedAt: number;
}

export class Questions {
  /** The last question, if the program has only been busy since. It may have woken just to redraw. */
  #interrupted?: Question;
  /** The output up to this cursor has been checked for new text. */
  #checkedTo?: number;
  /** When the last output that was checked was printed. */
  #checkedOutputAt = 0;
  /** When new text was printed that may be a follow-up question. */
  #newTextAt?: number;
  /** How long that text must stay unchanged, if it came as a frame. */
  #frameStableMs = 0;
  /** How many events have been emitted since the last input, signal or mark. */
  #unanswered = 0;
  #emittedAt = 0;

  constructor(
    private readonly store: Pick<TerminalStore, 'state' | 'commit' | 'emit'>,
    private readonly output: QuestionOutput,
  ) {}

  /** An event may become due although nothing more happens, so sampling must go on. */
  get pending(): boolean {
    return this.#newTextAt !== undefined && this.store.state.question !== null;
  }

  /** Call this after each sample. */
  reconcile(activity: SampledActivity): void {
    const { store } = this;
    const { question } = store.state;
    const { state, confidence } = activity.current;
    if (activity.invalidatedAt > this.#emittedAt) {
      this.#unanswered = 0;
      this.#interrupted = undefined;
    }
    if (state !== 'needs_input') {
      if (!question) return;
      this.#interrupted = question;
      return store.commit({ set: { question: null } });
    }
    if (!activity.isAsking) return;
    const open = question ?? (confidence === 'likely' ? this.#interrupted : undefined);
    if (!open || this.#isAnswered(open) || this.#isSuperseded(open)) this.#emit(activity.current);
    else if (open.fullScreen && !open.redraw && store.state.lastWrite.at > open.at)
      store.commit({ set: { question: { ...open, redraw: true } } });
    else if (!question) store.commit({ set: { question: open } });
  }

  /** A half-typed answer leaves the question open. A write with a line ending has cleared it already. */
  #isAnswered(question: Question): boolean {
    const { scanner, logs } = this.output;
    if (this.store.state.lastWrite.at <= question.at || scanner?.modes.alternateScreen)
      return false;
    return !lastLine(logs.stdout).startsWith(question.line);
  }

  /** Whether new text has followed the question, and has stayed unchanged for long enough. */
  #isSuperseded(question: Question): boolean {
    this.#checkForNewText(question);
    const stableMs = FIRST_STABLE_MS * 2 ** Math.max(0, this.#unanswered - 1);
    const requiredMs = Math.min(Math.max(stableMs, this.#frameStableMs), MAX_STABLE_MS);
    return steadyNow() - (this.#newTextAt ?? Infinity) >= requiredMs;
  }

  #checkForNewText(question: Question): void {
    const { lastOutputAt, logs, scanner } = this.output;
    const { end } = logs.stdout;
    // After a restart, what came before the last key has been seen by whoever typed it.
    const from =
      this.#checkedTo ?? Math.max(question.cursor ?? end, this.store.state.lastWrite.cursor);
    this.#checkedTo = end;
    if (from >= end) return;
    const textBetween = (start: number, stop: number): string => {
      const bytes = readWholeCharacters(logs.stdout, Math.max(start, stop - COMPARED_BYTES), stop);
      return Buffer.from(bytes).toString();
    };
    const typedAt = this.store.state.lastWrite.at;
    const isTypingAnswer = typedAt > question.at && !scanner?.modes.alternateScreen;
    const isReaction = isTypingAnswer || lastOutputAt - typedAt < REACTION_MS;
    const printed = textBetween(from, end);
    const isFrame = CURSOR_HOME.test(printed);
    const isNew = !isReaction && hasNewText(textBetween(0, from), printed);
    if (isNew || (isFrame && this.#newTextAt !== undefined)) {
      this.#newTextAt = lastOutputAt;
      const intervalMs = lastOutputAt - this.#checkedOutputAt;
      this.#frameStableMs = isFrame ? intervalMs * FRAME_STABLE_FACTOR : 0;
    }
    this.#checkedOutputAt = lastOutputAt;
  }

  #emit(activity: Activity): void {
    const { store, output } = this;
    const log = output.logs.stdout;
    const question: Question = { line: lastLine(log), at: steadyNow(), cursor: log.end };
    const isResponse = output.lastOutputAt - store.state.lastWrite.at < WATCHED_MS;
    if (output.scanner?.modes.alternateScreen) question.fullScreen = true;
    if (isResponse && question.fullScreen) question.redraw = true;
    store.emit([{ type: 'needs_input', data: { activity, line: question.line } }], {
      set: { question, questions: store.state.questions + 1 },
    });
    this.#interrupted = this.#newTextAt = this.#checkedTo = undefined;
    this.#emittedAt = question.at;
    this.#checkedOutputAt = output.lastOutputAt;
    this.#unanswered++;
  }
}
