// Protects a worktree from a copy or a restored backup of the state directory. The worktree lives
// outside the state directory, so the copy refers to it too.
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { inodeId } from '../../system/files.js';
import type { WorktreeRecord } from '../records.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { pathExists } from '../path-exists.js';
import { adminDirectory } from './checkout.js';
import type { OwnerContext } from '../host.js';

/**
 * If this state directory is a copy, returns the original, provided that it still has the
 * workspace.
 */
export function originalStateDirectory(
  { host, directory }: OwnerContext<'layout'> & Pick<WorkspaceStore, 'directory'>,
  { home }: WorktreeRecord,
): string | undefined {
  const originalId = home && inodeId(join(home, relative(host.layout.home, directory)));
  return originalId && originalId !== inodeId(directory) ? home : undefined;
}

function usedMarkerPath(record: WorktreeRecord): string {
  return `${adminDirectory(record)}/holdfast-used`;
}

/**
 * Marks the worktree as possibly holding work, so that an outdated record never causes it to be
 * discarded.
 */
export function markUsed(record: WorktreeRecord): void {
  try {
    writeFileSync(usedMarkerPath(record), '', { flag: 'wx' });
  } catch {
    // The session has started, and may have changed the admin directory. The journal still protects
    // the worktree.
  }
}

export function wasUsed(record: WorktreeRecord): boolean {
  return pathExists(usedMarkerPath(record));
}
