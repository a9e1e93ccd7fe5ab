// Encodes and decodes the `page` token of `terminal.recording`.
import type { RecordingPosition } from '../../jobs/recording.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Cursors } from '../../store/order-reader.js';

interface RecordingPage {
  /** Where the page begins. */
  position: RecordingPosition;
  /** Where the whole recording ends, fixed when its first page was made. */
  end: Cursors;
}

export function formatRecordingPage({ position, end }: RecordingPage): string {
  const { cursors, serial, origin, at, rows, cols } = position;
  // `serial` starts at -1, and a token has no signs.
  return [
    end.stdout,
    cursors.stdout,
    serial + 1,
    origin,
    at,
    rows,
    cols,
    end.stderr,
    cursors.stderr,
  ]
    .map((field) => Math.round(field).toString(36))
    .join('.');
}

export function parseRecordingPage(token: string): RecordingPage {
  if (!/^[\da-z]{1,10}(?:\.[\da-z]{1,10}){8}$/.test(token)) {
    throw new HoldfastError(
      'invalid_request',
      '"page" is not valid. Use a nextPage that terminal.recording returned.',
    );
  }
  const fields = token.split('.').map((field) => parseInt(field, 36));
  const [end = 0, cursor = 0, serial = 0, origin = 0, at = 0, rows = 0, cols = 0] = fields;
  const [stderrEnd = 0, stderrCursor = 0] = fields.slice(-2);
  const cursors = { stdout: Math.min(cursor, end), stderr: Math.min(stderrCursor, stderrEnd) };
  return {
    end: { stdout: end, stderr: stderrEnd },
    position: { cursors, serial: serial - 1, origin, at, rows, cols },
  };
}
