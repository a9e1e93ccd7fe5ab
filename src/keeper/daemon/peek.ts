// Reads /proc files for the supervisor. With Yama enabled, only a process's ancestor may read some.
import { closeSync, openSync, readSync } from 'node:fs';
import type { Peek } from '../wire.js';

const MAX_PEEK_BYTES = 4096;

/** Returns null if the file can't be read. */
export function peek({ path, at, length }: Peek): Uint8Array | null {
  if (!/^\d+(?:\/\w+)+$/.test(path)) return null;
  let fd: number | undefined;
  try {
    const bytes = Buffer.allocUnsafe(Math.min(length, MAX_PEEK_BYTES));
    fd = openSync(`/proc/${path}`, 'r');
    return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, at ?? null));
  } catch {
    // The process has exited, or is not ours to inspect.
    return null;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
