// Reads small pieces of recent output as text.
import { LineRenderer } from '../../vt/text/line-renderer.js';
import { isContinuation, wholeCharactersEnd } from '../../vt/text/utf8.js';
import type { ReadableLog } from './output-page.js';

const TAIL_BYTES = 2048;
const MAX_LINE_LENGTH = 512;

/** The bytes in a range, without any character that the range cuts. */
export function readWholeCharacters(log: ReadableLog, from: number, end: number): Uint8Array {
  const { data } = log.read(Math.max(0, from), end - Math.max(0, from));
  const firstWhole = data.findIndex((byte) => !isContinuation(byte));
  return data.subarray(Math.max(0, firstWhole), wholeCharactersEnd(data, data.length));
}

/** The last line before `end` that is not blank. */
export function lastLine(log: ReadableLog, end = log.end): string {
  const tail = readWholeCharacters(log, end - TAIL_BYTES, end);
  const { lines, partial } = new LineRenderer().push(tail);
  const line = `${lines}${partial}`.split('\n').findLast((each) => each.trim() !== '') ?? '';
  return [...line].slice(-MAX_LINE_LENGTH).join('');
}
