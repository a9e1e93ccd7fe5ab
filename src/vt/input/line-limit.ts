// Measures input lines. In canonical mode the kernel silently drops whatever exceeds its line
// limit.

/** The most bytes that a line can hold, not counting its terminator. */
export const MAX_LINE_BYTES = process.platform === 'linux' ? 4095 : 1023;

/** LF, CR, Ctrl-C, Ctrl-D, Ctrl-U, Ctrl-Z and Ctrl-\: each one ends or clears the line. */
const ENDS_LINE = new Set([0x0a, 0x0d, 0x03, 0x04, 0x15, 0x1a, 0x1c]);
const ERASE = 0x7f;

/** `pending` is the length of the unfinished line. Returns its new value, and the longest line. */
export function measureLines(
  pending: number,
  parts: Uint8Array[],
): { longest: number; pending: number } {
  let longest = 0;
  for (const part of parts) {
    for (const byte of part) {
      // Only control bytes can end a line, so other bytes skip the lookup.
      if (byte < 0x20 && ENDS_LINE.has(byte)) pending = 0;
      else if (byte === ERASE) pending = Math.max(0, pending - 1);
      else if (++pending > longest) longest = pending;
    }
  }
  return { longest, pending };
}
