// Reads the files of /proc that, where Yama is on, only a process's ancestor may.
import { closeSync, openSync, readSync } from 'node:fs';
import type { Peek } from '../wire.js';

const MAX_PEEK_BYTES = 4096;

/** Gives null for a process that is gone or hidden. */
export function peek({ path, at, length }: Peek): Uint8Array | null {
  if (!/^\d+(?:\/\w+)+$/.test(path)) return null;
  let fd: number | undefined;
  try {
    const bytes = Buffer.allocUnsafe(Math.min(length, MAX_PEEK_BYTES));
    fd = openSync(`/proc/${path}`, 'r');
    return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, at ?? null));
  } catch {
    // See above.
    return null;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
