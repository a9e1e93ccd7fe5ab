// Follows what has been typed at a shell and not yet run, so that no trigger is joined to it.

export interface TypedInput {
  /** The characters on the current line. */
  chars: number;
  /** A line was entered, and no prompt has come since. */
  entered: boolean;
}

export const NOTHING_TYPED: TypedInput = { chars: 0, entered: false };

/** After a key that may have recalled or completed any amount, backspaces prove nothing. */
const UNCOUNTED = 1 << 20;

const INTERRUPT = 0x03;
const KILL_LINE = 0x15;
const BACKSPACES = [0x08, 0x7f];

/** Ctrl with A, B, D, E, F, K, L, Q, S, W, Z and backslash: none adds to the line. */
const ADDS_NOTHING = new Set([1, 2, 4, 5, 6, 11, 12, 17, 19, 23, 26, 28]);

export function afterTyping({ chars, entered }: TypedInput, parts: Uint8Array[]): TypedInput {
  for (const part of parts) {
    for (const byte of part) {
      if (byte === 0x0a || byte === 0x0d) [chars, entered] = [0, true];
      else if (byte === INTERRUPT) [chars, entered] = [0, false];
      else if (byte === KILL_LINE) chars = 0;
      else if (BACKSPACES.includes(byte)) chars = Math.max(0, chars - 1);
      else if (byte < 0x20) chars = ADDS_NOTHING.has(byte) ? chars : UNCOUNTED;
      else if ((byte & 0xc0) !== 0x80) chars++;
    }
  }
  return { chars, entered };
}
