// Finds runs of output that need no rendering, apart from turning CRLF into LF.

/** Returns the end of the complete lines from `start` that have no control character but tabs. */
export function plainLinesEnd(bytes: Uint8Array, start: number, end: number): number {
  let linesEnd = start;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] ?? 0;
    // In order: printable ASCII, LF, a C1 control (0xc2 0x80 to 0x9f in UTF-8), and any other control
    // except a tab or the CR of a CRLF.
    if (byte >= 0x20 && byte < 0x7f) continue;
    if (byte === 0x0a) linesEnd = at + 1;
    else if (byte === 0xc2 && (bytes[at + 1] ?? 0) < 0xa0) break;
    else if (byte < 0x80 && byte !== 0x09 && (byte !== 0x0d || bytes[at + 1] !== 0x0a)) break;
  }
  return linesEnd;
}
