// Turns `terminal.write`'s params into bytes, and checks that the terminal can take them. No I/O.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { encodeInput } from '../../vt/input/input-encoding.js';
import { MAX_LINE_BYTES, measureLines } from '../../vt/input/line-limit.js';
import type { Modes } from '../../vt/parser/modes.js';
import type { LineDiscipline } from './line-discipline.js';

type WriteParams = Parsed<'terminal.write'>;

export interface EncodedWrite {
  /** The bytes to send, in the pieces in which the keeper writes them. */
  parts: Uint8Array[];
  bytes: number;
  /** The same as `parts` on a PTY, and empty with pipes. */
  keystrokes: Uint8Array[];
  /** The text whose echo a wait could mistake for output. */
  echoText?: string;
  /** In bytes: the longest line that the write makes, and the line that it leaves unfinished. */
  lines: ReturnType<typeof measureLines>;
}

/** The echo of a single key is too short to tell from output, so it is not tracked. */
function echoTextOf({ text, paste, data, enter }: WriteParams): string | undefined {
  const typed = text ?? paste ?? (data && Buffer.from(data).toString());
  return typed && (enter || [...typed.slice(0, 3)].length > 1) ? typed : undefined;
}

/** `input` is `params`, or the same with its final Enter split off. */
export function encodeWrite(
  params: WriteParams,
  input: Parameters<typeof encodeInput>[0],
  terminal: { pty: boolean; modes: Modes | undefined; lineBytes: number },
): EncodedWrite {
  const { pty, modes, lineBytes } = terminal;
  const encoded = encodeInput(input, modes);
  // A secret goes in one piece with its Enter, or the program could stop asking between the two.
  const parts = params.secret ? [Buffer.concat(encoded)] : encoded;
  const keystrokes = pty ? parts : [];
  return {
    parts,
    bytes: parts.reduce((sum, part) => sum + part.length, 0),
    keystrokes,
    echoText: pty && !params.secret ? echoTextOf(params) : undefined,
    lines: measureLines(lineBytes, keystrokes),
  };
}

export function hasLongLine({ lines }: EncodedWrite): boolean {
  return lines.longest > MAX_LINE_BYTES;
}

/** In line mode the kernel silently truncates a long line. An unknown mode is treated as line mode. */
export function checkLineLength(write: EncodedWrite, discipline: LineDiscipline | undefined): void {
  if (!hasLongLine(write) || discipline?.lineMode === false) return;
  throw new HoldfastError(
    'invalid_request',
    `The terminal is in line mode, where the kernel would cut this line of ${write.lines.longest} bytes ` +
      `to ${MAX_LINE_BYTES}. Send shorter lines, or start the program with pty: false.`,
    because('line_too_long', { limit: MAX_LINE_BYTES }),
  );
}
