// Finds character boundaries in UTF-8.

export function isContinuation(byte: number | undefined): boolean {
  return byte !== undefined && (byte & 0xc0) === 0x80;
}

/** Returns the length of the character that starts with `byte`, or 1 for an invalid byte. */
export function sequenceLength(byte: number): number {
  if (byte < 0xc2 || byte > 0xf4) return 1;
  return byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

/** Returns `end`, or the start of the character that `end` would split. */
export function wholeCharactersEnd(bytes: Uint8Array, end: number): number {
  for (let start = end - 1; start >= Math.max(0, end - 3); start--) {
    const byte = bytes[start] ?? 0;
    if (!isContinuation(byte)) return start + sequenceLength(byte) > end ? start : end;
  }
  return end;
}
