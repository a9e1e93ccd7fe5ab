// Cuts output into pages of text that never end inside a character or an escape sequence.
import { EscapeParser, MAX_SEQUENCE_BYTES } from './escape-parser.js';
import { LineRenderer } from './line-renderer.js';
import { isContinuation, wholeCharactersEnd } from './utf8.js';

interface TextPage {
  text: string;
  partial: string;
  /** How many bytes `text` came from. */
  length: number;
}

interface TextSource {
  /** Up to `maxBytes` from the page's start. */
  read(maxBytes: number): Uint8Array;
  /** How many bytes there are from the page's start. */
  available: number;
  /** No more will come. */
  finished: boolean;
}

const CR = 0x0d;

function asText(bytes: Uint8Array): TextPage {
  const rendered = new LineRenderer().push(bytes);
  return { text: rendered.lines + rendered.partial, partial: '', length: bytes.length };
}

/** The length of the character or sequence that `bytes` open with; 0 if it is unfinished. */
function firstUnitLength(bytes: Uint8Array): number {
  const parser = new EscapeParser({});
  while (parser.settled === 0 && parser.cursor < bytes.length) {
    parser.push(bytes.subarray(parser.cursor, parser.cursor + 1));
  }
  let end = parser.settled;
  while (end < bytes.length && wholeCharactersEnd(bytes, end) < end && isContinuation(bytes[end]))
    end++;
  return end === bytes.length ? wholeCharactersEnd(bytes, end) : end;
}

/** Part of a line that is longer than the page. */
function cutLine(window: Uint8Array, settled: number, source: TextSource): TextPage {
  // Cut before a carriage return if there is one, so that no frame of a progress bar is halved.
  const frameStart = window.subarray(0, settled).lastIndexOf(CR);
  const beforeFrame = new LineRenderer().push(window.subarray(0, Math.max(frameStart, 0))).settled;
  const cut = beforeFrame || settled;
  if (cut > 0) return asText(window.subarray(0, cut));
  // One character or sequence is longer than the page, so the page grows.
  for (const size of [4096, MAX_SEQUENCE_BYTES + 8]) {
    const longer = source.read(size);
    const length = firstUnitLength(longer);
    if (length > 0) return asText(longer.subarray(0, length));
    if (longer.length === source.available && source.finished) return asText(longer);
  }
  return { text: '', partial: '', length: 0 };
}

export function textPage(source: TextSource, maxBytes: number): TextPage {
  const window = source.read(maxBytes);
  const atEnd = window.length === source.available;
  const last = atEnd && source.finished;
  const whole = last ? window : window.subarray(0, wholeCharactersEnd(window, window.length));
  const rendered = new LineRenderer(maxBytes).push(whole);
  const { lines: text, linesEnd: length } = rendered;
  if (rendered.full) return { text, partial: '', length };
  if (last) return { text: text + rendered.partial, partial: '', length: window.length };
  const fillsPage = length === 0 && (window.length === maxBytes || !atEnd);
  if (fillsPage) return cutLine(window, rendered.settled, source);
  return { text, partial: atEnd ? rendered.partial : '', length };
}
