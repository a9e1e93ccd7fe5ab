// Gives a state directory files of its own, after a copy that was made with hard links (`cp -al`).
// Journals and JetStream's files are appended to in place, so the copy would write into the original.
import { constants, copyFileSync, lstatSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { Layout } from './layout.js';

/** Only one keeper writes output and a process record, a lock is known by its file, and a sandbox's links are its own. */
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

/** One file stands for all, and so goes last. No service may be writing. */
export function unshareFiles(layout: Layout): void {
  if (!isShared(layout.reserve)) return;
  unshareBelow(layout.home, layout.reserve);
  unshare(layout.reserve);
}
