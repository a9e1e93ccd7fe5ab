// A worktree lies outside the state directory, so a copy or a backup of that names it too.
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { inodeId } from '../../system/files.js';
import type { WorkspaceStore, WorktreeRecord } from '../workspace-store.js';
import { adminDirectory, pathExists } from './checkout.js';

/** The other state directory that made it and still has its workspace, if this one is a copy. */
export function originalStateDirectory(
  { host, directory }: WorkspaceStore,
  { home }: WorktreeRecord,
): string | undefined {
  const theirs = home && inodeId(join(home, relative(host.layout.home, directory)));
  return theirs && theirs !== inodeId(directory) ? home : undefined;
}

function usedMarkerPath(record: WorktreeRecord): string {
  return `${adminDirectory(record)}/holdfast-used`;
}

/** From now on it may hold work, whatever an older copy of its record says. */
export function markUsed(record: WorktreeRecord): void {
  try {
    writeFileSync(usedMarkerPath(record), '', { flag: 'wx' });
  } catch {
    // Its session has begun, and may have changed that directory. Its own record guards it.
  }
}

export function wasUsed(record: WorktreeRecord): boolean {
  return pathExists(usedMarkerPath(record));
}
