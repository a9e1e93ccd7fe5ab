// Turns a file's bytes into rows of text, and names whatever is unusual about them.
import type { CodeRow } from '../components/code-rows.js';

/** Like git, look for a NUL only this far. */
const SNIFFED_BYTES = 8000;

/** The most lines that are shown of a file or of its diff. */
export const MAX_LINES = 200_000;

export interface FileText {
  rows: CodeRow[];
  /** There is more than `rows` holds. */
  continues: boolean;
  notes: string[];
}

/** Returns the encoding that a UTF-16 byte order mark names. */
export function utf16Of([first, second]: Uint8Array): string | undefined {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : undefined;
}

export function isBinary(bytes: Uint8Array): boolean {
  return !utf16Of(bytes) && bytes.subarray(0, SNIFFED_BYTES).includes(0);
}

/** `isCut` means that the file continues after `bytes`, perhaps in the middle of a character. */
function decode(bytes: Uint8Array, isCut: boolean): { text: string; note?: string } {
  const options = { stream: isCut };
  const utf16 = utf16Of(bytes);
  if (utf16) return { text: new TextDecoder(utf16).decode(bytes, options), note: 'UTF-16' };
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes, options);
    return text.startsWith('\ufeff') ? { text: text.slice(1), note: 'UTF-8 with BOM' } : { text };
  } catch {
    // Only the invalid bytes are lost. Each shows as a replacement character.
    return { text: new TextDecoder().decode(bytes, options), note: 'Not valid UTF-8' };
  }
}

export function decodeFile(bytes: Uint8Array, isCut: boolean): FileText {
  const { text, note } = decode(bytes, isCut);
  const hasCrlf = text.includes('\r\n');
  // With mixed line ends each CR stays, so that the odd lines stand out.
  const isAllCrlf = hasCrlf && !/(?<!\r)\n/.test(text);
  const lines = text.split(isAllCrlf ? '\r\n' : '\n', MAX_LINES + 2);
  const endsCleanly = lines.at(-1) === '';
  if (endsCleanly) lines.pop();
  const continues = isCut || lines.length > MAX_LINES;
  const notes = [
    note,
    hasCrlf && (isAllCrlf ? 'CRLF' : 'Mixed line ends'),
    !endsCleanly && !continues && 'No final newline',
  ];
  return {
    continues,
    rows: lines.slice(0, MAX_LINES).map((line, at) => ({ text: line, newLine: at + 1 })),
    notes: notes.flatMap((each) => each || []),
  };
}
