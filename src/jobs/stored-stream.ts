// Describes a session's output stream so that a job thread can read it from disk.
import type { Stream } from '../protocol/session.js';
import { LogReader } from '../store/log-reader.js';
import type { Size } from '../store/timing-file.js';

export interface StoredStream {
  directory: string;
  stream: Stream;
  keepBytes: number;
  /** The job reads no further than this cursor. */
  end: number;
  /** The terminal's current size. Absent with pipes. */
  size?: Size;
  /** Set while more output may come. Lines redrawn after this cursor may be redrawn again. */
  recentFrom?: number;
}

/** A terminal's stderr is empty. */
export type StoredOutput = Record<Stream, StoredStream>;

export function openStream({ directory, stream, keepBytes, end }: StoredStream): LogReader {
  const log = new LogReader(directory, stream, keepBytes);
  log.advanceTo(end);
  return log;
}
