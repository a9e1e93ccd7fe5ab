// Small files that appear whole or not at all, readable by their owner alone.
import {
  existsSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { threadId } from 'node:worker_threads';
import { codeOf, messageOf } from '../protocol/errors.js';

/** It looks first, since the error for a missing file costs several times the look. */
export function removeIfPresent(path: string): void {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) unlinkSync(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
  }
}

/** An empty one goes even when there is no descriptor to list it with. */
export function removeDirectory(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    rmSync(path, { recursive: true, force: true });
  }
}

function withDraft<T>(
  path: string,
  content: string | Uint8Array,
  place: (draft: string) => T,
  flush = false,
): T {
  const draft = `${path}.${process.pid}-${threadId}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flush });
    return place(draft);
  } finally {
    removeIfPresent(draft);
  }
}

/** With `flush`, the content is on the disk before the name is. */
export function writeAtomically(
  path: string,
  content: string | Uint8Array,
  { flush = false } = {},
): void {
  withDraft(path, content, (draft) => renameSync(draft, path), flush);
}

/** Gives false, and changes nothing, if the file exists. */
export function createExclusively(path: string, content: string | Uint8Array): boolean {
  try {
    withDraft(path, content, (draft) => linkSync(draft, path));
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Only a missing file gives `undefined`. One that can't be read throws. */
export function readIfPresent(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** A directory that is missing has none. */
export function readDirectoryIfPresent(directory: string): string[] {
  return existsSync(directory) ? readdirSync(directory) : [];
}

/**
 * Tells a directory or file from its copies and successors, and stays the same when it is renamed.
 * The number can be reused after a deletion, unless a process still has the original open.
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

/** The system is out of something that is likely to be back soon. */
export function isResourceShortage(error: unknown): boolean {
  // Node 24's `rmSync` gives an empty code.
  if (codeOf(error) === '') return messageOf(error).includes('Too many open files');
  return ['EMFILE', 'ENFILE', 'ENOMEM'].includes(codeOf(error) ?? '');
}
