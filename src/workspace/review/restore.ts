// Makes a worktree's files match a manifest. It can be repeated after an interruption. Files that
// git ignores stay as they are, unless the manifest has them.
import { HoldfastError } from '../../protocol/errors.js';
import { parentsOf, pathIn, summarizePaths } from '../worktrees/checkout.js';
import { LONG_TIMEOUT_MS } from '../worktrees/git-process.js';
import { nulTerminated, type Git } from '../worktrees/git.js';
import { withBaseIndex } from './base-index.js';
import type { FileEntry, Manifest } from './review-store.js';
import { statOf, withRealParents } from './scan.js';
import type { SnapshotJob } from './snapshot.js';

const SYMLINK_MODE = '120000';
const PATHS_PER_COMMAND = 200;
const LONG = { timeoutMs: LONG_TIMEOUT_MS };

interface Plan {
  /** The files to write from the store, and those to check out of the base commit. */
  stored: Map<string, FileEntry>;
  pristine: Map<string, string>;
  /** The files to remove: those of the base commit, and those that came later. */
  deleted: string[];
  added: string[];
}

function planRestore(current: Manifest, target: Manifest): Plan {
  const plan: Plan = { stored: new Map(), pristine: new Map(), deleted: [], added: [] };
  for (const path of new Set([...current.keys(), ...target.keys()])) {
    const [now, wanted] = [current.get(path), target.get(path)];
    if (now && wanted && now.exact === wanted.exact && now.permissions === wanted.permissions)
      continue;
    if (wanted?.exact) plan.stored.set(path, wanted);
    else if (wanted) plan.deleted.push(path);
    else if (now?.base) plan.pristine.set(path, now.base);
    else plan.added.push(path);
  }
  return plan;
}

/** Returns the ignored files that a restore would replace, so that they can be stored first. */
export async function filesInTheWay(
  { gits, record }: SnapshotJob,
  current: Manifest,
  target: Manifest,
): Promise<string[]> {
  const { stored, pristine } = planRestore(current, target);
  const written = new Set(
    [...stored.keys(), ...pristine.keys()].filter((path) => !current.get(path)?.exact),
  );
  const [files, directories, repositories]: [string[], string[], string[]] = [[], [], []];
  const candidates = new Set([...written, ...[...written].flatMap(parentsOf)]);
  for (const path of await withRealParents(record.path, [...candidates])) {
    const stats = await statOf(pathIn(record.path, path));
    if (stats && !stats.isDirectory()) files.push(path);
    else if (stats && written.has(path)) directories.push(path);
  }
  while (directories.length > 0) {
    const names = directories
      .splice(0, PATHS_PER_COMMAND)
      .map((each) => Buffer.from(each, 'latin1').toString());
    const args = ['ls-files', '-z', '--others', '--', ...names];
    files.push(...(await withBaseIndex(gits.git).fields(args)));
    // With an index, git overlooks a repository that has taken a tracked file's place.
    const env = { GIT_INDEX_FILE: `${gits.git.scratch.pathForGit}/none` };
    repositories.push(
      ...(await gits.git.fields(args, { env })).filter((path) => path.endsWith('/')),
    );
  }
  if (repositories.length > 0)
    throw new HoldfastError(
      'invalid_lifecycle',
      `Nothing was reverted, because it would delete the git repository ${summarizePaths(repositories)}. Move that first.`,
    );
  return files.filter((path) => !current.get(path)?.exact);
}

/** Also removes the directories that this empties, as git does. */
export async function removeFiles(git: Git, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  await git.script('xargs -0 rm -f --', [], { input: nulTerminated(paths), ...LONG });
  const deepestFirst = [...new Set(paths.flatMap(parentsOf))].sort((a, b) => b.length - a.length);
  if (deepestFirst.length > 0)
    await git.script('xargs -0 rmdir -- 2>/dev/null || true', [], {
      input: nulTerminated(deepestFirst),
      ...LONG,
    });
}

/** `entries` has each path's `MODE OID`. */
export async function checkOut(
  git: Git,
  entries: (readonly [path: string, entry: string | undefined])[],
): Promise<void> {
  if (entries.length === 0) return;
  const indexed = git.with({ env: { GIT_INDEX_FILE: `${git.scratch.pathForGit}/restored` } });
  await indexed.script('rm -f "$GIT_INDEX_FILE"');
  const input = nulTerminated(entries.map(([path, entry]) => `${entry}\t${path}`));
  await indexed.text(['update-index', '-z', '--index-info'], { input });
  await indexed.text(['checkout-index', '--all', '--force'], LONG);
}

async function setPermissions(git: Git, files: Map<string, FileEntry>): Promise<void> {
  const byMode = new Map<number, string[]>();
  for (const [path, { exact, permissions }] of files) {
    if (permissions === undefined || exact?.startsWith(SYMLINK_MODE)) continue;
    const paths = byMode.get(permissions) ?? [];
    byMode.set(permissions, paths);
    paths.push(`./${path}`);
  }
  for (const [mode, paths] of byMode)
    await git.script('xargs -0 chmod "$1"', [mode.toString(8)], {
      input: nulTerminated(paths),
      ...LONG,
    });
}

/**
 * A file that the target does not list may only have been ignored then, such as `.env` before a turn
 * deleted `.gitignore`. So the restored rules decide what is removed.
 */
async function removeAdded(
  { gits, record }: SnapshotJob,
  added: string[],
  targetAt: number,
): Promise<string[]> {
  if (added.length === 0) return [];
  const listUnignored = async (): Promise<Set<string>> =>
    new Set(
      await withBaseIndex(gits.git).fields(['ls-files', '-z', '--others', '--exclude-standard']),
    );
  const isRules = (path: string): boolean => /(?:^|\/)\.gitignore$/.test(path);
  let unignored = await listUnignored();
  const rules = added.filter((path) => isRules(path) && unignored.has(path));
  await removeFiles(gits.confined, rules);
  if (rules.length > 0) unignored = await listUnignored();
  const others: string[] = [];
  for (const path of added) {
    const stats = unignored.has(path) ? undefined : await statOf(pathIn(record.path, path));
    const isNewer =
      stats &&
      !stats.isDirectory() &&
      stats.birthtimeMs > targetAt &&
      (await withRealParents(record.path, [path])).length > 0;
    if (unignored.has(path) || isNewer) others.push(path);
  }
  await removeFiles(gits.confined, others);
  const left = await Promise.all(added.map((path) => statOf(pathIn(record.path, path))));
  return added.filter((_, at) => !left[at] || left[at].isDirectory());
}

/** `current` must describe the files as they are now. Returns the paths that changed. */
export async function restoreFiles(
  job: SnapshotJob,
  current: Manifest,
  target: Manifest,
  targetAt: number,
): Promise<string[]> {
  const { confined, verbatim } = job.gits;
  const { stored, pristine, deleted, added } = planRestore(current, target);
  await removeFiles(
    confined,
    deleted.filter((path) => current.get(path)?.exact),
  );
  const exact = verbatim.with({ env: { GIT_OBJECT_DIRECTORY: verbatim.store } });
  await checkOut(
    exact,
    [...stored].map(([path, entry]) => [path, entry.exact]),
  );
  await setPermissions(exact, stored);
  // The attributes that the base commit was checked out with must be back before its other files are.
  const isAttributes = ([path]: [string, string]): boolean => /(?:^|\/)\.gitattributes$/.test(path);
  await checkOut(confined, [...pristine].filter(isAttributes));
  await removeFiles(
    confined,
    added.filter((path) => isAttributes([path, ''])),
  );
  await checkOut(
    confined,
    [...pristine].filter((each) => !isAttributes(each)),
  );
  const removed = await removeAdded(job, added, targetAt);
  const differed = [...pristine].flatMap(([path, base]) =>
    current.get(path)?.clean === base ? [] : path,
  );
  return [...stored.keys(), ...differed, ...deleted, ...removed].sort();
}
