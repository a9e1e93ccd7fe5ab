// In line mode the kernel silently drops what a line holds past its limit. This sees that coming.

/** The bytes that a line can hold before its end. */
export const MAX_LINE_BYTES = process.platform === 'linux' ? 4095 : 1023;

/** Line feed, return, and Ctrl with C, D, U, Z and backslash: each ends or empties the line. */
const ENDS_LINE = new Set([0x0a, 0x0d, 0x03, 0x04, 0x15, 0x1a, 0x1c]);
const ERASE = 0x7f;

/** Given the bytes already on the line, gives the longest that a line gets, and what is left on it. */
export function measureLines(
  pending: number,
  parts: Uint8Array[],
): { longest: number; pending: number } {
  let longest = 0;
  for (const part of parts) {
    for (const byte of part) {
      if (byte < 0x20 && ENDS_LINE.has(byte)) pending = 0;
      else if (byte === ERASE) pending = Math.max(0, pending - 1);
      else if (++pending > longest) longest = pending;
    }
  }
  return { longest, pending };
}
