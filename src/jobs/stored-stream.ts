// One of a session's output streams, as a job finds it on the disk.
import type { Stream } from '../protocol/session.js';
import { LogReader } from '../store/log-reader.js';
import type { Size } from '../store/timing-file.js';

export interface StoredStream {
  directory: string;
  stream: Stream;
  keepBytes: number;
  /** The job looks no further. */
  end: number;
  /** The terminal's size now. Absent with pipes. */
  size?: Size;
}

export function openStream({ directory, stream, keepBytes, end }: StoredStream): LogReader {
  const log = new LogReader(directory, stream, keepBytes);
  log.advanceTo(end);
  return log;
}
