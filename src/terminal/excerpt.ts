// A range of output as text within a size. If it is too long, its head and its tail are kept.
import type { Range } from '../protocol/session.js';
import type { LogReader } from '../store/log-reader.js';
import { settledLength } from './escape-parser.js';
import { LineRenderer } from './line-renderer.js';
import { isContinuation } from './utf8.js';

const LF = 0x0a;
const CR = 0x0d;

/** Up to this much is rendered to see whether it fits, as a progress bar's thousand frames do. */
const TRIAL_BYTES = 256 << 10;

/** An unfinished sequence at the end is looked for within this. */
const LOOK_BACK_BYTES = 4096;

interface Excerpt {
  text: string;
  /** Left out for its length, or because it is no longer kept. */
  omitted?: Range;
  end: number;
}

/** Gives nothing if the text would be longer. */
function render(bytes: Uint8Array, maxBytes: number): string | undefined {
  const { lines, partial, full } = new LineRenderer(maxBytes).push(bytes);
  // zsh wipes a line with spaces before its prompt.
  const text = lines + (bytes.at(-1) === CR ? partial.trimEnd() : partial);
  return !full && Buffer.byteLength(text) <= maxBytes ? text : undefined;
}

function headOf(bytes: Buffer): Buffer {
  return bytes.subarray(0, bytes.lastIndexOf(LF) + 1 || settledLength(bytes));
}

function tailOf(bytes: Buffer): Buffer {
  const lineStart = bytes.subarray(0, -1).indexOf(LF) + 1;
  const whole = bytes.findIndex((byte) => !isContinuation(byte));
  return bytes.subarray(lineStart || (whole < 0 ? bytes.length : whole));
}

/** Cursor moves can make text longer than its bytes, and then fewer are taken. */
function fitted(
  maxBytes: number,
  take: (bytes: number) => Buffer,
): { text: string; length: number } {
  for (let size = maxBytes; ; size >>= 1) {
    const bytes = take(size);
    const text = render(bytes, maxBytes);
    if (text !== undefined) return { text, length: bytes.length };
  }
}

/** Unless the range is `complete`, it is cut back to before an unfinished character or sequence. */
export function excerpt(
  log: LogReader,
  { start, end }: Range,
  maxBytes: number,
  complete: boolean,
): Excerpt {
  const read = (from: number, to: number): Buffer =>
    from < log.retainedFrom || to <= from ? Buffer.alloc(0) : log.read(from, to - from).data;
  const kept = Math.min(Math.max(start, log.retainedFrom), end);
  if (!complete) {
    const last = read(Math.max(kept, end - LOOK_BACK_BYTES), end);
    end -= last.length - settledLength(last);
  }
  const triable = kept === start && end - start <= Math.max(TRIAL_BYTES, maxBytes);
  const whole = triable ? render(read(start, end), maxBytes) : undefined;
  if (whole !== undefined || start === end) return { text: whole ?? '', end };
  const notice = (bytes: number): string => `[... ${bytes} bytes left out ...]\n`;
  const room = Math.max(0, maxBytes - notice(end - start).length - 1);
  const head = fitted(room >> 1, (size) => headOf(read(start, Math.min(end, start + size))));
  const headEnd = start + head.length;
  const tailRoom = room - Buffer.byteLength(head.text);
  const tail = fitted(tailRoom, (size) => tailOf(read(Math.max(kept, headEnd, end - size), end)));
  const omitted = { start: headEnd, end: end - tail.length };
  const joint = `${/[^\n]$/.test(head.text) ? '\n' : ''}${notice(omitted.end - omitted.start)}`;
  return { text: room > 0 ? head.text + joint + tail.text : '', omitted, end };
}
