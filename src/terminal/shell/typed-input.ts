// Tracks whether keys have been sent to a shell's current line. Only the shell knows what they left
// on it.

/** These field names are a stored format. */
export interface TypedInput {
  /** How many bytes have been typed since the last Enter or Ctrl-C. */
  chars: number;
  /** The end of the output just before the first of those bytes. */
  from?: number;
  /** Keys have been sent to a program since the last Ctrl-C, and it may have left some unread. */
  stray?: boolean;
  /** A line has been entered, and no prompt has appeared since. */
  entered: boolean;
  /** The shell has shown a continuation prompt for that line. */
  continued?: boolean;
}

export const NOTHING_TYPED: TypedInput = { chars: 0, entered: false };

const [CTRL_C, LF, CR] = [0x03, 0x0a, 0x0d];

export function afterTyping(typed: TypedInput, parts: Uint8Array[], cursor: number): TypedInput {
  let { chars, from, entered, continued } = typed;
  for (const part of parts) {
    const end = Math.max(...[CTRL_C, LF, CR].map((byte) => part.lastIndexOf(byte)));
    if (end >= 0) [chars, from, entered, continued] = [0, undefined, part[end] !== CTRL_C, false];
    if (chars === 0 && end + 1 < part.length) from = cursor;
    chars += part.length - (end + 1);
  }
  const stray = typed.stray && !parts.some((part) => part.includes(CTRL_C));
  return { chars, from, stray, entered, continued };
}
