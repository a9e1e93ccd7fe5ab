// Follows what has been typed at a shell and not yet run, so that no trigger is joined to it.

export interface TypedInput {
  /** The characters on the current line. */
  chars: number;
  /** A line was entered, and no prompt has come since. */
  entered: boolean;
  /** The shell has asked for the rest of it. */
  continued?: boolean;
}

export const NOTHING_TYPED: TypedInput = { chars: 0, entered: false };

/** After a key that may have recalled or completed any amount, backspaces prove nothing. */
const UNCOUNTED = 1 << 20;

/** Escape may have put the editor in vi's command mode, where Ctrl-U proves nothing either. */
const ESCAPED = 1 << 30;

const ESC = 0x1b;
const INTERRUPT = 0x03;
const KILL_LINE = 0x15;
const BACKSPACES = [0x08, 0x7f];

/** Ctrl with A, B, D, E, F, K, L, Q, S, W, Z and backslash: none adds to the line. */
const ADDS_NOTHING = new Set([1, 2, 4, 5, 6, 11, 12, 17, 19, 23, 26, 28]);

export function afterTyping(
  { chars, entered, continued }: TypedInput,
  parts: Uint8Array[],
): TypedInput {
  for (const part of parts) {
    for (let at = 0; at < part.length; at++) {
      const byte = part[at] ?? 0;
      if (byte === 0x0a || byte === 0x0d) [chars, entered, continued] = [0, true, false];
      else if (byte === INTERRUPT) [chars, entered, continued] = [0, false, false];
      else if (chars >= ESCAPED) continue;
      else if (byte === ESC && !'[O'.includes(String.fromCharCode(part[at + 1] ?? 0)))
        chars = ESCAPED;
      else if (byte === KILL_LINE) chars = 0;
      else if (BACKSPACES.includes(byte)) chars = Math.max(0, chars - 1);
      else if (byte < 0x20) chars = ADDS_NOTHING.has(byte) ? chars : UNCOUNTED;
      else if ((byte & 0xc0) !== 0x80) chars++;
    }
  }
  return { chars, entered, continued };
}
