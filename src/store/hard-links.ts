// Breaks the hard links in a state directory that was copied with `cp -al`. Journals and JetStream
// files are appended to in place, so the copy would otherwise write into the original.
import { constants, copyFileSync, lstatSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { Layout } from './layout.js';

/**
 * These stay linked: only the original keeper writes output and process records, a lock is
 * identified by its inode, and links inside a sandbox belong to the sandbox.
 */
const LEFT_SHARED = /^(?:std(?:out|err)\..*|sandbox|trash|locks|process)$/;

function isShared(path: string): boolean {
  return (lstatSync(path, { throwIfNoEntry: false })?.nlink ?? 1) > 1;
}

function unshare(path: string): void {
  if (!isShared(path)) return;
  copyFileSync(path, `${path}.tmp`, constants.COPYFILE_FICLONE);
  renameSync(`${path}.tmp`, path);
}

function unshareBelow(directory: string, last: string): void {
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    const path = join(directory, entry.name);
    if (path === last || LEFT_SHARED.test(entry.name)) continue;
    if (entry.isDirectory()) unshareBelow(path, last);
    else if (entry.isFile()) unshare(path);
  }
}

/**
 * The reserve file shows whether the work is needed, so it is unshared last. No service may be
 * running.
 */
export function unshareFiles(layout: Layout): void {
  if (!isShared(layout.reserve)) return;
  unshareBelow(layout.home, layout.reserve);
  unshare(layout.reserve);
}
