// Splits long input into pieces that each fit in one write.

/** In UTF-16 units. As UTF-8 that is at most 192 KiB, under the default limit on a write. */
const PIECE_LENGTH = 64 << 10;

/** A piece ends at a line end if it has one, and never inside a CRLF or a surrogate pair. */
export function splitText(text: string, pieceLength = PIECE_LENGTH): string[] {
  const pieces: string[] = [];
  for (let at = 0; at < text.length;) {
    let piece = text.slice(at, at + pieceLength);
    if (at + piece.length < text.length) {
      const lineEnd = piece.lastIndexOf('\n') + 1;
      piece = lineEnd > 0 ? piece.slice(0, lineEnd) : piece.replace(/[\r\ud800-\udbff]$/, '');
    }
    pieces.push(piece);
    at += piece.length;
  }
  return pieces;
}
