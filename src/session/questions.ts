// Announces each question that a program asks, once.
import { LineRenderer } from '../terminal/line-renderer.js';
import { isContinuation, wholeCharactersEnd } from '../terminal/utf8.js';
import type { TerminalSession } from './terminal-session.js';

const TAIL_BYTES = 2048;
const LINE_LENGTH = 512;

/** The last line of the output that is not blank. */
export function lastLine({ output }: TerminalSession, end = output.logs.stdout.end): string {
  const from = Math.max(0, end - TAIL_BYTES);
  const { data } = output.logs.stdout.read(from, end - from);
  const start = Math.max(
    0,
    data.findIndex((byte) => !isContinuation(byte)),
  );
  const tail = data.subarray(start, wholeCharactersEnd(data, data.length));
  const { lines, partial } = new LineRenderer().push(tail);
  const line = `${lines}${partial}`.split('\n').findLast((each) => each.trim() !== '') ?? '';
  return [...line].slice(-LINE_LENGTH).join('');
}

/** To be called after each sample of the activity. */
export function announceQuestion(session: TerminalSession): void {
  const { activity, stored, output } = session;
  const { question, questions, lastWrite } = stored;
  if (activity.current.state !== 'needs_input') {
    if (question) session.commit({ set: { question: null } });
    return;
  }
  if (!activity.isAsking) return;
  const line = lastLine(session);
  // An answer that is half typed leaves the question standing. A line's end has cleared it already.
  const keyAnswered = question && lastWrite.at > question.at && !line.startsWith(question.line);
  if (question && (!keyAnswered || output.scanner?.modes.alternateScreen)) return;
  session.announce([{ type: 'needs_input', data: { activity: activity.current, line } }], {
    set: { question: { line, at: Date.now() }, questions: questions + 1 },
  });
}
