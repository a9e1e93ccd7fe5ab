// Encodes and decodes the `page` token of `terminal.recording`.
import type { RecordingPosition } from '../../jobs/recording.js';
import { HoldfastError } from '../../protocol/errors.js';

interface RecordingPage {
  /** Where the page begins. */
  position: RecordingPosition;
  /** The cursor at which the whole recording ends, fixed when its first page was made. */
  end: number;
}

export function formatRecordingPage({ position, end }: RecordingPage): string {
  const { cursor, serial, origin, at, rows, cols } = position;
  // `serial` starts at -1, and a token has no signs.
  return [end, cursor, serial + 1, origin, at, rows, cols]
    .map((field) => Math.round(field).toString(36))
    .join('.');
}

export function parseRecordingPage(token: string): RecordingPage {
  if (!/^[\da-z]{1,10}(?:\.[\da-z]{1,10}){6}$/.test(token)) {
    throw new HoldfastError(
      'invalid_request',
      '"page" is not valid. Use a nextPage that terminal.recording returned.',
    );
  }
  const [end = 0, cursor = 0, serial = 0, origin = 0, at = 0, rows = 0, cols = 0] = token
    .split('.')
    .map((field) => parseInt(field, 36));
  return {
    end,
    position: { cursor: Math.min(cursor, end), serial: serial - 1, origin, at, rows, cols },
  };
}
