// Takes a snapshot of a worktree: finds the files that may differ from its base index, stores those
// that have changed since the last snapshot, and lists them all in a manifest. Nothing is written to
// the repository, its index or its refs.
import type { BigIntStats } from 'node:fs';
import pLimit from 'p-limit';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { WorktreeRecord } from '../records.js';
import { adminDirectory, decodeGitText, isMerging, pathIn } from '../worktrees/checkout.js';
import { LONG_TIMEOUT_MS } from '../worktrees/git-process.js';
import { nulTerminated, type Git } from '../worktrees/git.js';
import type { WorktreeGit } from '../worktrees/worktree-git.js';
import {
  ensureBaseIndex,
  TIME_GRAIN_MS,
  trustFileTimes,
  withBaseIndex,
  withStoredObjects,
} from './base-index.js';
import type { FileEntry, Manifest, ReviewStore, Snapshot } from './review-store.js';
import { listIndex, statOf, touchedFiles, withRealParents } from './scan.js';

const MAX_FILES = 100_000;
const MAX_UNMERGED = 300;
const CONCURRENT_STATS = 64;
const SUBMODULE_MODE = '160000';

/** What the last snapshot found, so that the next reads only what has changed. */
export interface LastScan {
  manifestId: string;
  /** The stamps of the manifest's files, except those that were too new to rely on. */
  stamps: [path: string, stamp: string][];
  /** The new files in the agent's index, and that index's stamp. */
  staged: { stamp?: string; paths: string[] };
}

export interface SnapshotJob {
  gits: WorktreeGit;
  record: WorktreeRecord;
  store: ReviewStore;
  /** The most that the changed files may take. */
  maxBytes: number;
}

/** Changes when the file does. A file that has just changed could change again unnoticed, so has none. */
function stampOf(stats: BigIntStats | undefined, scannedAt: number): string | undefined {
  if (!stats || stats.ctimeMs > scannedAt - TIME_GRAIN_MS) return undefined;
  return [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join();
}

/** A file that git ignores is still the agent's work once it has been added by force. */
async function stagedFiles(
  { gits, record }: SnapshotJob,
  last: LastScan['staged'] | undefined,
  scannedAt: number,
): Promise<LastScan['staged']> {
  const stamp = stampOf(await statOf(`${adminDirectory(record)}/index`), scannedAt);
  if (stamp && stamp === last?.stamp) return last;
  const options = ['--cached', '-z', '--name-only', '--no-renames', '--diff-filter=A'];
  return {
    stamp,
    paths: await gits.git.fields(['diff-index', ...options, record.baseCommit, '--']),
  };
}

async function readHead({
  gits: { git },
  record,
}: SnapshotJob): Promise<Pick<Snapshot, 'head' | 'ref' | 'mergeHead' | 'unmerged'>> {
  const { outcome, stdout } = await git.run([
    'rev-parse',
    'HEAD',
    '--symbolic-full-name',
    'HEAD',
    '--',
  ]);
  // It fails on a branch that has no commit yet.
  const [head, ref] = outcome === 0 ? stdout.toString().split('\n') : [];
  const mergeHead = isMerging(adminDirectory(record))
    ? await git.resolveCommit('MERGE_HEAD')
    : undefined;
  const unmerged = mergeHead ? await git.fields(['ls-files', '-z', '--unmerged']) : undefined;
  return { head, ref, mergeHead, unmerged: unmerged?.slice(0, MAX_UNMERGED) };
}

/** Stores the files through a temporary index. Returns each one's `MODE OID`, unless it has gone. */
async function storeFiles(
  git: Git,
  index: string,
  paths: string[],
  seeds: string[] = [],
): Promise<Map<string, string>> {
  const indexed = git.with({ env: { GIT_INDEX_FILE: `${git.scratch.pathForGit}/${index}` } });
  await indexed.script('rm -f "$GIT_INDEX_FILE"');
  // git keeps the line ends of a file that was committed with CRLF, which it can tell only from the index.
  if (seeds.length > 0)
    await indexed.text(['update-index', '-z', '--index-info'], { input: nulTerminated(seeds) });
  // Larger files would go into packs, which can't be pruned one object at a time.
  const loose = ['-c', 'core.bigFileThreshold=1024g'];
  await indexed.text(
    [...loose, 'update-index', '--add', '--remove', '--replace', '-z', '--stdin'],
    {
      input: nulTerminated(paths),
      timeoutMs: LONG_TIMEOUT_MS,
    },
  );
  return listIndex(indexed);
}

function requireWithinBounds(files: Map<string, BigIntStats>, maxBytes: number): void {
  const sizes = [...files].map(([path, { size }]) => ({ path, bytes: Number(size) }));
  if (sizes.reduce((sum, { bytes }) => sum + bytes, 0) <= maxBytes) return;
  const largest = sizes.reduce((one, other) => (other.bytes > one.bytes ? other : one));
  throw new HoldfastError(
    'capacity_exceeded',
    `The changed files take over ${maxBytes} bytes, a quarter of limits.checkpoints. The largest is ${quote(decodeGitText(largest.path))}. Make git ignore what need not be kept.`,
  );
}

/** `also` are files to include even if git ignores them. `newBytes` is at least what was stored. */
export async function takeSnapshot(
  job: SnapshotJob,
  also: string[] = [],
): Promise<{ snapshot: Snapshot; manifest: Manifest; newBytes: number }> {
  const { gits, record, store } = job;
  await ensureBaseIndex(gits.git, record, store);
  const last = store.read<LastScan>('last-scan');
  const previous: Manifest = last ? store.readManifest(last.manifestId) : new Map();
  const [base, scannedAt] = [withBaseIndex(gits.git), Date.now()];
  const [touched, untracked, staged, head] = await Promise.all([
    touchedFiles(base, record),
    base.fields(['ls-files', '-z', '--others', '--exclude-standard']),
    stagedFiles(job, last?.staged, scannedAt),
    readHead(job),
  ]);

  // A base file stays listed once it has been touched. See `trustFileTimes`.
  const manifest: Manifest = new Map();
  for (const [path, entry] of previous) if (entry.base) manifest.set(path, { base: entry.base });
  const deleted = new Set<string>();
  for (const { path, entry, isDeleted } of touched) {
    if (!entry.startsWith(SUBMODULE_MODE)) manifest.set(path, { base: entry });
    if (isDeleted) deleted.add(path);
  }
  // git lists a nested repository with a trailing slash.
  for (const path of untracked) if (!path.endsWith('/')) manifest.set(path, {});
  const unlisted = [...staged.paths, ...also].filter((path) => !manifest.has(path));
  for (const path of await withRealParents(record.path, unlisted)) manifest.set(path, {});
  if (manifest.size > MAX_FILES)
    throw new HoldfastError(
      'capacity_exceeded',
      `Over ${MAX_FILES.toLocaleString('en')} files have changed. Make git ignore what need not be kept.`,
    );

  const files = new Map<string, BigIntStats>();
  await pLimit(CONCURRENT_STATS).map(manifest.keys(), async (path) => {
    const stats = deleted.has(path) ? undefined : await statOf(pathIn(record.path, path));
    if (stats?.isFile() || stats?.isSymbolicLink()) files.set(path, stats);
  });
  requireWithinBounds(files, job.maxBytes);
  const lastStamps = new Map(last?.stamps);
  const changed = [...files.keys()].filter(
    (path) => (stampOf(files.get(path), scannedAt) ?? '') !== lastStamps.get(path),
  );
  const seeds = changed.flatMap((path) => {
    const entry = manifest.get(path)?.base;
    return entry ? `${entry}\t${path}` : [];
  });
  // The exact bytes are stored even if the repository has them, since git may drop them there.
  const verbatim = gits.verbatim.with({ env: { GIT_OBJECT_DIRECTORY: gits.verbatim.store } });
  const [exact, clean] =
    changed.length > 0
      ? await Promise.all([
          storeFiles(verbatim, 'exact', changed),
          storeFiles(withStoredObjects(gits.git), 'clean', changed, seeds),
        ])
      : [];

  let newBytes = 0;
  const stamps: LastScan['stamps'] = [];
  const isChanged = new Set(changed);
  for (const [path, { base }] of manifest) {
    const [stats, before] = [files.get(path), previous.get(path)];
    const stored: FileEntry | undefined = isChanged.has(path)
      ? { exact: exact?.get(path), clean: clean?.get(path) }
      : before;
    if (!stats || !stored?.exact || !stored.clean) {
      if (!base) manifest.delete(path);
      continue;
    }
    const permissions = stats.isFile() ? Number(stats.mode) & 0o777 : undefined;
    manifest.set(path, { base, exact: stored.exact, clean: stored.clean, permissions });
    if (stored.exact !== before?.exact)
      newBytes += Number(stats.size) * (stored.clean === stored.exact ? 1 : 2);
    const stamp = stampOf(stats, scannedAt);
    if (stamp) stamps.push([path, stamp]);
  }
  const { manifestId, bytes } = store.writeManifest(manifest);
  store.write('last-scan', { manifestId, stamps, staged } satisfies LastScan);
  trustFileTimes(store, scannedAt);
  if (manifestId !== last?.manifestId) newBytes += bytes;
  return { snapshot: { manifestId, baseCommit: record.baseCommit, ...head }, manifest, newBytes };
}
