// Copies the ignored files that `.worktreeinclude` names into a new worktree, and later tells which of
// the copies have changed.
import { createHash } from 'node:crypto';
import { createReadStream, writeFileSync } from 'node:fs';
import { readFile, readlink } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { HoldfastError, messageOf } from '../../protocol/errors.js';
import { pathExists } from '../path-exists.js';
import type { WorktreeRecord } from '../records.js';
import type { CheckpointContext } from '../review/checkpoints.js';
import { ReviewStore } from '../review/review-store.js';
import { statOf } from '../review/scan.js';
import { Scope } from '../scope.js';
import { adminDirectory, decodeGitText, parentsOf, pathIn, summarizePaths } from './checkout.js';
import type { Repository } from './find-repository.js';
import { LONG_TIMEOUT_MS } from './git-process.js';
import { Git, GitFailed, nulTerminated } from './git.js';

const LIST_FILE = '.worktreeinclude';
const MAX_LIST_BYTES = 64 << 10;
const MAX_FILES = 10_000;
const MAX_BYTES = 1 << 30;

/** Each copy's path, in the form that `Git.fields` returns, and its digest. */
type Copies = [path: string, digest: string | undefined][];

function unusable(problem: string): HoldfastError {
  return new HoldfastError('startup_failed', `Can't create the worktree. ${LIST_FILE} ${problem}`);
}

async function readPatterns(source: Scope): Promise<string> {
  const bytes = await source.withFile(LIST_FILE, ({ stablePath, stats }) => {
    if (!stats.isFile() || stats.size > MAX_LIST_BYTES)
      throw unusable('must be a file of at most 64 KiB.');
    return readFile(stablePath);
  });
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    if (!text.includes('\0')) return text.replace(/\r\n?/g, '\n');
  } catch {
    // Reported below.
  }
  throw unusable('is not UTF-8 text. Save it as UTF-8.');
}

async function ignoredAmong(git: Git, paths: string[]): Promise<string[]> {
  // This command takes no literal paths, and `./` keeps a leading colon from being read as magic.
  const input = nulTerminated(paths.map((path) => `./${path}`));
  const result = await git.run(['--no-literal-pathspecs', 'check-ignore', '-z', '--stdin'], {
    input,
  });
  if (result.outcome !== 0 && result.outcome !== 1) throw new GitFailed(result);
  return result.stdout
    .toString('latin1')
    .split('\0')
    .slice(0, -1)
    .map((path) => path.slice(2));
}

/** Returns `undefined` if there is no file. A link is not followed. */
async function digestOf(scope: Scope, path: string): Promise<string | undefined> {
  const stats = await statOf(pathIn(scope.root, path));
  if (stats?.isSymbolicLink()) return `link ${await readlink(pathIn(scope.root, path), 'latin1')}`;
  if (!stats) return undefined;
  const hash = createHash('sha256');
  try {
    await scope.withFile(decodeGitText(path), (file) =>
      file.stats.isFile() ? pipeline(createReadStream(file.stablePath), hash) : undefined,
    );
    return hash.digest('base64url');
  } catch (error) {
    // A file that can't be read is told apart by its times.
    return `${messageOf(error)} ${stats.ctimeNs}`;
  }
}

async function requireWithinBounds(top: string, paths: string[]): Promise<void> {
  if (paths.length > MAX_FILES)
    throw unusable(
      `matches ${paths.length} files, and the limit is ${MAX_FILES}. Install dependencies with a setup command instead.`,
    );
  let bytes = 0;
  for (const path of paths) bytes += Number((await statOf(pathIn(top, path)))?.size ?? 0);
  if (bytes > MAX_BYTES) throw unusable('matches over 1 GiB of files.');
}

/** Leaves out the paths that the worktree has already, or has a file or a link above. */
async function freePaths(top: string, paths: string[]): Promise<string[]> {
  const free: string[] = [];
  for (const path of paths) {
    const parents = await Promise.all(parentsOf(path).map((each) => statOf(pathIn(top, each))));
    if (parents.every((each) => each?.isDirectory() ?? true) && !pathExists(pathIn(top, path)))
      free.push(path);
  }
  return free;
}

/** Returns a warning if some files were left out. */
export async function copyIncludedFiles(
  context: CheckpointContext,
  source: Repository,
  record: WorktreeRecord,
): Promise<string | undefined> {
  const { top, commonDir } = source;
  if (!pathExists(`${top}/${LIST_FILE}`)) return undefined;
  const { settings } = context.host;
  const sourceScope = new Scope(top, settings);
  const patterns = await readPatterns(sourceScope);
  const wanted = await Git.use(context, { ...source, files: top }, async (git) => {
    writeFileSync(`${git.scratch.pathOnHost}/patterns`, patterns);
    const matching = await git.fields([
      'ls-files',
      '-z',
      '--others',
      '--ignored',
      `--exclude-from=${git.scratch.pathForGit}/patterns`,
    ]);
    const isOwn = (path: string): boolean =>
      sourceScope.hidden.some((each) => `${top}/${decodeGitText(path)}/`.startsWith(`${each}/`));
    // git lists a nested repository, such as another worktree, with a trailing slash.
    return ignoredAmong(
      git,
      matching.filter((path) => !path.endsWith('/') && !isOwn(path)),
    );
  });
  await requireWithinBounds(top, wanted);
  const location = { commonDir, gitDir: adminDirectory(record), files: record.path, also: top };
  const copied = await Git.use(context, location, async (git) => {
    // A file that the worktree's own rules do not ignore would be committed with the agent's work.
    const paths = await ignoredAmong(git, await freePaths(record.path, wanted));
    const archive = `${git.scratch.pathForGit}/included.tar`;
    const input = nulTerminated(paths.map((path) => `./${path}`));
    if (paths.length > 0)
      await git.script(
        'tar -C "$1" -cf "$2" --null -T -; tar -xpf "$2" --no-same-owner',
        [top, archive],
        { input, timeoutMs: LONG_TIMEOUT_MS },
      );
    return paths;
  });
  const [scope, copies]: [Scope, Copies] = [new Scope(record.path, settings), []];
  for (const path of copied) copies.push([path, await digestOf(scope, path)]);
  new ReviewStore(context, record).write('copies', copies);
  const isCopied = new Set(copied);
  const skipped = wanted.filter((path) => !isCopied.has(path));
  return skipped.length > 0
    ? `${summarizePaths(skipped)} from ${LIST_FILE} could not be copied, because the base commit tracks that path or does not ignore it.`
    : undefined;
}

/** Returns the copies whose content would be lost with the worktree. */
export async function changedCopies(
  context: CheckpointContext,
  record: WorktreeRecord,
): Promise<string[]> {
  const { settings } = context.host;
  const [scope, source] = [
    new Scope(record.path, settings),
    new Scope(record.source?.top ?? record.path, settings),
  ];
  const changed: string[] = [];
  for (const [path, original] of new ReviewStore(context, record).read<Copies>('copies') ?? []) {
    const now = await digestOf(scope, path);
    if (now !== undefined && now !== original && now !== (await digestOf(source, path)))
      changed.push(path);
  }
  return changed;
}
