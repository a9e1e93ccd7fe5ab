// Completes a fast-forward of the user's checkout that git began and did not finish. The checkout was
// clean just before, so a file that matches neither commit is half written, or has been edited since.
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { ShipmentRecord } from '../records.js';
import { checkOut, removeFiles } from '../review/restore.js';
import { statOf } from '../review/scan.js';
import { decodeGitText, pathIn } from '../worktrees/checkout.js';
import { LONG_TIMEOUT_MS } from '../worktrees/git-process.js';
import { nulTerminated, type Git } from '../worktrees/git.js';

/** For each path that differs, its `MODE OID` in one commit, if it is there. */
type Side = Map<string, string | undefined>;

async function changesBetween(git: Git, from: string, to: string): Promise<[Side, Side]> {
  const fields = await git.fields([
    'diff-tree',
    '-r',
    '-z',
    '--no-abbrev',
    '--no-renames',
    '--ignore-submodules=all',
    from,
    to,
    '--',
  ]);
  const [before, after]: [Side, Side] = [new Map(), new Map()];
  const entryOf = (mode = '', id = ''): string | undefined =>
    mode === '000000' ? undefined : `${mode} ${id}`;
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode, newMode, oldId, newId] = fields[at]?.slice(1).split(' ') ?? [];
    before.set(fields[at + 1] ?? '', entryOf(oldMode, oldId));
    after.set(fields[at + 1] ?? '', entryOf(newMode, newId));
  }
  return [before, after];
}

/** Returns the paths at which the checkout differs from the side. */
async function differingFrom(git: Git, top: string, side: Side): Promise<Set<string>> {
  const indexed = git.with({ env: { GIT_INDEX_FILE: `${git.scratch.pathForGit}/compared` } });
  await indexed.script('rm -f "$GIT_INDEX_FILE"');
  const entries = [...side].flatMap(([path, entry]) => (entry ? `${entry}\t${path}` : []));
  await indexed.text(['update-index', '-z', '--index-info'], { input: nulTerminated(entries) });
  const differing = new Set(
    await indexed.fields(['diff', '-z', '--name-only', '--no-renames', '--no-ext-diff'], {
      timeoutMs: LONG_TIMEOUT_MS,
    }),
  );
  for (const [path, entry] of side)
    if (!entry && (await statOf(pathIn(top, path)))?.isDirectory() === false) differing.add(path);
  return differing;
}

/** git removes a file, creates it, and then writes it. */
async function isHalfWritten(
  git: Git,
  top: string,
  path: string,
  commit: string,
): Promise<boolean> {
  const stats = await statOf(pathIn(top, path));
  if (!stats || stats.isDirectory() || stats.size === 0n) return true;
  if (!stats.isFile()) return false;
  const { stdout, outcome } = await git.run([
    'cat-file',
    '--filters',
    `${commit}:${decodeGitText(path)}`,
  ]);
  if (stdout.length === 0 || (outcome !== 'overflow' && stats.size > stdout.length)) return false;
  const start = await buffer(createReadStream(pathIn(top, path), { end: stdout.length - 1 }));
  return start.equals(stdout.subarray(0, start.length));
}

/** Does nothing if no file has changed, or the checkout has moved on. A file that was edited stays so. */
export async function repairCheckout(
  git: Git,
  top: string,
  { baseBranch, base = '', result = '' }: ShipmentRecord,
): Promise<void> {
  if ((await git.currentBranch()) !== baseBranch || (await git.resolveCommit('HEAD')) !== base)
    return;
  const [before, after] = await changesBetween(git, base, result);
  const notOld = await differingFrom(git, top, before);
  const notNew = await differingFrom(git, top, after);
  const edited = new Set<string>();
  for (const path of notOld)
    if (notNew.has(path) && !(await isHalfWritten(git, top, path, result))) edited.add(path);
  if (notOld.size === edited.size) return;
  const switchTo = async (side: Side, commit: string): Promise<void> => {
    const wrong = [...(await differingFrom(git, top, side))].filter((path) => !edited.has(path));
    await removeFiles(
      git,
      wrong.filter((path) => !side.get(path)),
    );
    await checkOut(
      git,
      wrong.flatMap((path) => (side.get(path) ? [[path, side.get(path)] as const] : [])),
    );
    await git.text(['reset', '--quiet', '--mixed', commit, '--'], { timeoutMs: LONG_TIMEOUT_MS });
  };
  // What stopped git, such as a failing filter, may stop this too. The checkout then goes back.
  await switchTo(after, result).catch(() => switchTo(before, base));
}
