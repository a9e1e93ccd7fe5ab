// Notes whether keys have gone to a shell's present line. What they left there is for the shell to say.

export interface TypedInput {
  /** The bytes typed since the last Enter or Ctrl-C. */
  chars: number;
  /** The output's cursor before the first of them. */
  from?: number;
  /** Keys went to a program since the last Ctrl-C, and it may have left some unread. */
  stray?: boolean;
  /** A line was entered, and no prompt has come since. */
  entered: boolean;
  /** The shell has asked for the rest of it. */
  continued?: boolean;
}

export const NOTHING_TYPED: TypedInput = { chars: 0, entered: false };

const [INTERRUPT, LF, CR] = [0x03, 0x0a, 0x0d];

export function afterTyping(typed: TypedInput, parts: Uint8Array[], cursor: number): TypedInput {
  let { chars, from, entered, continued } = typed;
  for (const part of parts) {
    const end = Math.max(...[INTERRUPT, LF, CR].map((byte) => part.lastIndexOf(byte)));
    if (end >= 0)
      [chars, from, entered, continued] = [0, undefined, part[end] !== INTERRUPT, false];
    if (chars === 0 && end + 1 < part.length) from = cursor;
    chars += part.length - (end + 1);
  }
  const stray = typed.stray && !parts.some((part) => part.includes(INTERRUPT));
  return { chars, from, stray, entered, continued };
}
