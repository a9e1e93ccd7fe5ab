// File helpers: atomic owner-only writes, reads of optional files, and error classification.
import {
  existsSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { threadId } from 'node:worker_threads';
import { codeOf, messageOf } from '../protocol/errors.js';

/** Checks first, because throwing for a missing file costs several times as much as the check. */
export function removeIfPresent(path: string): void {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) unlinkSync(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
  }
}

function withTemporaryFile<T>(
  path: string,
  content: string | Uint8Array,
  commit: (temporary: string) => T,
  flush = false,
): T {
  const temporary = `${path}.${process.pid}-${threadId}.tmp`;
  try {
    writeFileSync(temporary, content, { mode: 0o600, flush });
    return commit(temporary);
  } finally {
    removeIfPresent(temporary);
  }
}

/** With `flush`, the content reaches the disk before the rename does. */
export function writeAtomically(
  path: string,
  content: string | Uint8Array,
  { flush = false } = {},
): void {
  withTemporaryFile(path, content, (temporary) => renameSync(temporary, path), flush);
}

/** Returns false, and changes nothing, if the file exists. */
export function createExclusively(path: string, content: string | Uint8Array): boolean {
  try {
    withTemporaryFile(path, content, (temporary) => linkSync(temporary, path));
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Returns `undefined` only if the file is missing. Any other read error is thrown. */
export function readIfPresent(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** Returns the names of the entries, or an empty list if the directory is missing. */
export function readDirectoryIfPresent(directory: string): string[] {
  return existsSync(directory) ? readdirSync(directory) : [];
}

/**
 * Returns `device:inode`, which survives a rename and distinguishes a file or directory from a copy
 * or replacement. An inode can be reused after deletion, unless a process still has it open.
 */
export function inodeId(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

export function isDiskFull(error: unknown): boolean {
  return codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT';
}

/** Whether the system ran out of descriptors or memory, which is usually temporary. */
export function isResourceShortage(error: unknown): boolean {
  // In Node 24, errors from `rmSync` have an empty code.
  if (codeOf(error) === '') return messageOf(error).includes('Too many open files');
  return ['EMFILE', 'ENFILE', 'ENOMEM'].includes(codeOf(error) ?? '');
}
