// Announces each question that a program asks, once.
import { steadyNow } from '../../system/clock.js';
import { hasNewText } from '../../vt/text/redraws.js';
import { LineRenderer } from '../../vt/text/line-renderer.js';
import { isContinuation, wholeCharactersEnd } from '../../vt/text/utf8.js';
import type { Question } from '../stored-state.js';
import type { TerminalSession } from '../terminal-session.js';

const TAIL_BYTES = 2048;
const LINE_LENGTH = 512;

/** New output is compared with this much of the old, which holds a frame of most full-screen programs. */
const COMPARED_BYTES = 16 << 10;

/** Output this soon after input is its echo, or the redraw that it caused. */
const REACTION_MS = 1000;

/**
 * With no input in between, a further question must stand for this long, doubling with each one. So
 * a program that keeps printing news while it watches its terminal soon makes no more events.
 */
const FIRST_STANDING_MS = 500;
const LONGEST_STANDING_MS = 16_000;

/**
 * A monitor such as `top` draws whole frames at a steady pace, and new words in one are no question.
 * So a frame must stand for longer than the pause before it, by this factor.
 */
const FRAME_STANDING = 1.5;

// eslint-disable-next-line no-control-regex -- it is an escape sequence
const CURSOR_HOME = /\x1b\[(?:1;1)?H/;

function tailOf({ output }: TerminalSession, from: number, end: number): Uint8Array {
  const { data } = output.logs.stdout.read(Math.max(0, from), end - Math.max(0, from));
  const start = Math.max(
    0,
    data.findIndex((byte) => !isContinuation(byte)),
  );
  return data.subarray(start, wholeCharactersEnd(data, data.length));
}

/** The last line of the output that is not blank. */
export function lastLine(session: TerminalSession, end = session.output.logs.stdout.end): string {
  const { lines, partial } = new LineRenderer().push(tailOf(session, end - TAIL_BYTES, end));
  const line = `${lines}${partial}`.split('\n').findLast((each) => each.trim() !== '') ?? '';
  return [...line].slice(-LINE_LENGTH).join('');
}

export class Questions {
  /** The last one, while the program has only been busy since: it may have woken just to redraw. */
  #interrupted?: Question;
  /** The output up to here has been judged. */
  #judgedTo?: number;
  /** When output came that may be a further question. */
  #newsAt?: number;
  /** When the output that was last judged came, and how long news that came as a frame must stand. */
  #judgedAt = 0;
  #frameMs = 0;
  /** How many have been announced since the last input, signal or mark. */
  #unanswered = 0;
  #announcedAt = 0;

  constructor(private readonly session: TerminalSession) {}

  /** One may be announced though nothing more happens. */
  get pending(): boolean {
    return this.#newsAt !== undefined && this.session.stored.question !== null;
  }

  /** To be called after each sample of the activity. */
  reconcile(): void {
    const { session } = this;
    const { activity, stored } = session;
    const { state, confidence } = activity.current;
    if (activity.invalidatedAt > this.#announcedAt) {
      this.#unanswered = 0;
      this.#interrupted = undefined;
    }
    if (state !== 'needs_input') {
      if (!stored.question) return;
      this.#interrupted = stored.question;
      return session.commit({ set: { question: null } });
    }
    if (!activity.isAsking) return;
    const standing = stored.question ?? (confidence === 'likely' ? this.#interrupted : undefined);
    if (!standing || this.#isAnswered(standing) || this.#isSuperseded(standing)) this.#announce();
    else if (!stored.question) session.commit({ set: { question: standing } });
  }

  /** An answer that is half typed leaves the question standing. A line's end has cleared it already. */
  #isAnswered(question: Question): boolean {
    const { stored, output } = this.session;
    if (stored.lastWrite.at <= question.at || output.scanner?.modes.alternateScreen) return false;
    return !lastLine(this.session).startsWith(question.line);
  }

  #isSuperseded(question: Question): boolean {
    const { session } = this;
    const { lastOutputAt, logs, scanner } = session.output;
    const { end } = logs.stdout;
    const from = this.#judgedTo ?? question.cursor ?? end;
    const typedAt = session.stored.lastWrite.at;
    this.#judgedTo = end;
    if (from < end) {
      const typedOnItsLine = typedAt > question.at && !scanner?.modes.alternateScreen;
      const textOf = (start: number, stop: number): string =>
        Buffer.from(tailOf(session, Math.max(start, stop - COMPARED_BYTES), stop)).toString();
      const isReaction = typedOnItsLine || lastOutputAt - typedAt < REACTION_MS;
      const fresh = textOf(from, end);
      const isFrame = CURSOR_HOME.test(fresh);
      const isNews = !isReaction && hasNewText(textOf(0, from), fresh);
      if (isNews || (isFrame && this.#newsAt !== undefined)) {
        this.#newsAt = lastOutputAt;
        this.#frameMs = isFrame ? (lastOutputAt - this.#judgedAt) * FRAME_STANDING : 0;
      }
      this.#judgedAt = lastOutputAt;
    }
    const standingMs = FIRST_STANDING_MS * 2 ** Math.max(0, this.#unanswered - 1);
    return (
      steadyNow() - (this.#newsAt ?? Infinity) >=
      Math.min(Math.max(standingMs, this.#frameMs), LONGEST_STANDING_MS)
    );
  }

  #announce(): void {
    const { session } = this;
    const { activity, stored, output } = session;
    const question = { line: lastLine(session), at: steadyNow(), cursor: output.logs.stdout.end };
    session.emit(
      [{ type: 'needs_input', data: { activity: activity.current, line: question.line } }],
      { set: { question, questions: stored.questions + 1 } },
    );
    this.#interrupted = this.#newsAt = this.#judgedTo = undefined;
    this.#announcedAt = question.at;
    this.#judgedAt = output.lastOutputAt;
    this.#unanswered++;
  }
}
