// The private git index that a worktree's checkpoints are compared with. It has the base commit's
// files, and is written once, so a checkpoint costs one scan and no write of a large index.
import { lstatSync, lutimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathExists } from '../path-exists.js';
import type { WorktreeRecord } from '../records.js';
import { adminDirectory, assumedUnchangedPaths } from '../worktrees/checkout.js';
import { LONG_TIMEOUT_MS } from '../worktrees/git-process.js';
import { nulTerminated, type Git } from '../worktrees/git.js';
import type { ReviewStore } from './review-store.js';

/** File systems round their times, some by this much. */
export const TIME_GRAIN_MS = 2000;

export function withBaseIndex(git: Git): Git {
  return git.with({ env: { GIT_INDEX_FILE: `${git.store}/index` } });
}

/** Makes git write objects to the store, and read them from there and from the repository. */
export function withStoredObjects(git: Git, directory = git.store): Git {
  // git reads C-style quotes here, which keep a colon in a path from separating it.
  const others = [git.store, `${git.location.commonDir}/objects`].filter(
    (each) => each !== directory,
  );
  const alternates = others.map((each) => JSON.stringify(each)).join(':');
  return git.with({
    env: { GIT_OBJECT_DIRECTORY: directory, GIT_ALTERNATE_OBJECT_DIRECTORIES: alternates },
  });
}

/** git compares file times by the second, so it would miss a `chmod` in the second of the checkout. */
async function waitForNextSecond(indexPath: string): Promise<void> {
  // The kernel's clock for files lags by a few milliseconds.
  const nextSecond = (Math.floor(lstatSync(indexPath).mtimeMs / 1000) + 1) * 1000 + 20;
  await sleep(Math.min(Math.max(nextSecond - Date.now(), 0), TIME_GRAIN_MS));
}

/** Starts from the worktree's own index, whose file times spare git from reading every file. */
export async function ensureBaseIndex(
  git: Git,
  record: WorktreeRecord,
  store: ReviewStore,
): Promise<void> {
  if (pathExists(`${store.objects}/index`)) return;
  const draft = `${git.store}/index.new`;
  await git.script('rm -f "$2.lock"; cp -p -- "$1" "$2"', [
    `${adminDirectory(record)}/index`,
    draft,
  ]);
  const drafting = git.with({ env: { GIT_INDEX_FILE: draft } });
  const full = ['-c', 'index.sparse=false', '-c', 'core.untrackedCache=false'];
  await drafting.text([...full, 'read-tree', '--reset', record.baseCommit], {
    timeoutMs: LONG_TIMEOUT_MS,
  });
  const overlooked = assumedUnchangedPaths(
    record,
    await drafting.fields(['ls-files', '-z', '-v', '--stage']),
  );
  for (const option of overlooked.length > 0 ? ['--no-assume-unchanged', '--no-skip-worktree'] : [])
    await drafting.text([...full, 'update-index', option, '-z', '--stdin'], {
      input: nulTerminated(overlooked),
    });
  await waitForNextSecond(`${adminDirectory(record)}/index`);
  await git.script('mv -- "$1" "$2"', [draft, `${git.store}/index`]);
}

/**
 * git reads every file that is as new as the index, in case it changed in the same second. A scan
 * that began later has done so for good, and what it found stays in the manifests.
 */
export function trustFileTimes(store: ReviewStore, scannedAt: number): void {
  const path = `${store.objects}/index`;
  const verifiedAt = new Date(scannedAt - TIME_GRAIN_MS);
  if (lstatSync(path).mtime < verifiedAt) lutimesSync(path, verifiedAt, verifiedAt);
}
