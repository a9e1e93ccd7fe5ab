// Finds output that is its own text, apart from the carriage return before each line feed.

/** Where the whole lines from `start` on end that have no control character, C1 included, but tabs. */
export function plainLinesEnd(bytes: Uint8Array, start: number, end: number): number {
  let linesEnd = start;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] ?? 0;
    if (byte >= 0x20 && byte < 0x7f) continue;
    if (byte === 0x0a) linesEnd = at + 1;
    else if (byte === 0xc2 && (bytes[at + 1] ?? 0) < 0xa0) break;
    else if (byte < 0x80 && byte !== 0x09 && (byte !== 0x0d || bytes[at + 1] !== 0x0a)) break;
  }
  return linesEnd;
}
