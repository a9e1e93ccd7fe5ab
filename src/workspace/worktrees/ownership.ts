// A worktree lies outside the state directory, so a copy or a backup of that names it too.
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { directoryId } from '../../system/files.js';
import type { WorkspaceRecord, WorktreeRecord } from '../record.js';
import { adminDirectory, isThere } from './checkout.js';

/** The other state directory that made it and still has its workspace, if this one is a copy. */
export function otherOwner(
  { host, directory }: WorkspaceRecord,
  { home }: WorktreeRecord,
): string | undefined {
  const theirs = home && directoryId(join(home, relative(host.layout.home, directory)));
  return theirs && theirs !== directoryId(directory) ? home : undefined;
}

function usedMark(record: WorktreeRecord): string {
  return `${adminDirectory(record)}/holdfast-used`;
}

/** From now on it may hold work, whatever an older copy of its record says. */
export function markUsed(record: WorktreeRecord): void {
  try {
    writeFileSync(usedMark(record), '', { flag: 'wx' });
  } catch {
    // Its session has begun, and may have changed that directory. Its own record guards it.
  }
}

export function wasUsed(record: WorktreeRecord): boolean {
  return isThere(usedMark(record));
}
