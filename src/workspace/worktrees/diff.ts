// Computes and pages the diff between a worktree and its base commit.
import { HoldfastError, revisionConflict } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import type { Fit } from '../read-files.js';
import type { WorktreeRecord } from '../records.js';
import { checkRelative } from '../scope.js';
import { ViewerFilter } from '../viewer-filter.js';
import {
  adminDirectory,
  isInPlace,
  NO_SUBMODULES,
  unwatchedPaths,
  decodeGitText,
} from './checkout.js';
import { FAILED_FOR_VIEWERS, Git, GitFailed } from './git.js';
import { PatchCache, type Patch } from './patch-cache.js';
import { explainDownloadFailure, trustedWorktreeGit } from './settings/trusted-git.js';
import type { TrustContext } from './settings/trust-record.js';

const MAX_FILES = 1000;
const LF = 0x0a;
const COLON = 0x3a;

/**
 * A viewer's diff is recomputed without its hidden files, and an agent may change another one
 * meanwhile.
 */
const MAX_ATTEMPTS = 4;

const DIFF = [
  ...['diff', '--raw', '--numstat', '--patch', '-z', '--no-abbrev', '--no-renames'],
  ...['--no-ext-diff', '--no-color', '--no-relative', '--src-prefix=a/', '--dst-prefix=b/'],
  ...[NO_SUBMODULES, '--submodule=short'],
];

const patches = new PatchCache();

interface Change {
  /** In the form that `Git.fields` returns. */
  path: string;
  /**
   * The file's mode and object id in the base commit. A mode of zeros means that the file is new.
   */
  base: string;
  file: Patch['files'][number];
}

/**
 * git prints every file's status and path, then every file's line counts and path, and then the
 * patch.
 */
function parseDiff(output: Buffer): { changes: Change[]; bytes: Buffer } | undefined {
  let position = 0;
  const field = (): string | undefined => {
    const [start, end] = [position, output.indexOf(0, position)];
    position = end + 1;
    return end < 0 ? undefined : output.toString('latin1', start, end);
  };
  if (output.length === 0) return { changes: [], bytes: output };
  const statuses = new Map<string | undefined, string[] | undefined>();
  while (output[position] === COLON) {
    const [status, path] = [field(), field()];
    if (status === undefined || path === undefined) return undefined;
    statuses.set(path, status.slice(1).split(' '));
  }
  const changes: Change[] = [];
  for (let line; (line = field()) !== '';) {
    if (line === undefined) return undefined;
    const [, added, deleted, path = ''] = /^(?:(\d+)|-)\t(?:(\d+)|-)\t(.*)$/s.exec(line) ?? [];
    const [additions, deletions] = [added, deleted].map((each) =>
      each ? Number(each) : undefined,
    );
    const [mode, , object, , letter] = statuses.get(path) ?? [];
    const status = letter === 'A' ? 'added' : letter === 'D' ? 'deleted' : 'modified';
    const file = { path: decodeGitText(path), status, additions, deletions } as const;
    changes.push({ path, base: `${mode} ${object}`, file });
  }
  return { changes, bytes: output.subarray(position) };
}

function nulTerminated(items: string[]): Buffer {
  return Buffer.from(items.map((item) => `${item}\0`).join(''), 'latin1');
}

/**
 * Returns a git that uses a copy of the index, extended with every file that is not ignored. The
 * agent's own index is not touched.
 */
async function withFullIndex(
  worktreeGit: Git,
  record: WorktreeRecord,
  pathspec: string,
): Promise<Git> {
  const index = `${worktreeGit.scratch.seen}/index`;
  // Preserve the index's timestamp, which git uses to decide which files it must re-read.
  await worktreeGit.runProgram('/bin/cp', ['-p', '--', `${adminDirectory(record)}/index`, index]);
  const git = worktreeGit.with({ env: { GIT_INDEX_FILE: index } });
  const listed = (...options: string[]): Promise<string[]> =>
    git.fields(['ls-files', '-z', ...options, '--', pathspec]);
  // Skip nested repositories, which git lists with a trailing slash.
  const untracked = (await listed('--others', '--exclude-standard')).filter(
    (each) => !each.endsWith('/'),
  );
  const unknown = [...untracked, ...unwatchedPaths(record, await listed('-v', '--stage'))];
  if (unknown.length === 0) return git;
  // Add each as an empty file that git will re-read. `git add` would store its content in the
  // repository.
  const empty = await git.text(['hash-object', '-w', '--stdin']);
  const input = nulTerminated(unknown.map((path) => `100644 ${empty}\t${path}`));
  await git.text(['update-index', '-z', '--index-info'], { input });
  return git;
}

/** Makes git treat these files as unchanged since the base commit. */
async function excludeFromDiff(git: Git, changes: Change[]): Promise<void> {
  const input = nulTerminated(changes.map(({ base, path }) => `${base}\t${path}`));
  await git.text(['update-index', '-z', '--index-info'], { input });
  const inBase = changes.flatMap(({ base, path }) => (base.startsWith('000000') ? [] : path));
  await git.text(['update-index', '-z', '--assume-unchanged', '--stdin'], {
    input: nulTerminated(inBase),
  });
}

async function runDiff(
  git: Git,
  { baseCommit, path: top }: WorktreeRecord,
  pathspec: string,
  filter?: ViewerFilter,
): Promise<Patch> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const result = await git.run([...DIFF, baseCommit, '--', pathspec]);
    const truncated = result.outcome === 'overflow';
    const parsed = (result.outcome === 0 || truncated) && parseDiff(result.stdout);
    if (!parsed) throw new GitFailed(result);
    const { changes, bytes } = parsed;
    const pathOf = ({ file }: Change): string => `${top}/${file.path}`;
    const hidden = await filter?.hiddenAmong(changes.map(pathOf));
    if (!hidden?.size)
      return { bytes, truncated, revision: hashOf(bytes), files: changes.map(({ file }) => file) };
    await excludeFromDiff(
      git,
      changes.filter((change) => hidden.has(pathOf(change))),
    );
  }
  throw new HoldfastError('unavailable', "The worktree's files keep changing. Try again.");
}

function computePatch(
  context: TrustContext,
  record: WorktreeRecord,
  pathspec: string,
  restricted?: boolean,
): Promise<Patch> {
  const { commonDir, path } = record;
  const filter = restricted ? new ViewerFilter(context, path) : undefined;
  return Git.use(context, { commonDir, gitDir: commonDir, files: path }, async (repositoryGit) => {
    const trusted = await trustedWorktreeGit(context, repositoryGit, record);
    try {
      return await runDiff(
        await withFullIndex(trusted.git, record, pathspec),
        record,
        pathspec,
        filter,
      );
    } catch (error) {
      throw explainDownloadFailure(error, trusted);
    }
  }).catch((error: unknown) => {
    if (restricted && error instanceof GitFailed)
      throw new HoldfastError(error.code, FAILED_FOR_VIEWERS);
    throw error;
  });
}

export async function diffWorktree(
  context: TrustContext,
  record: WorktreeRecord,
  { path, offset, expectedRevision, format, restricted }: Parsed<'worktree.diff'>,
  fit: Fit,
): Promise<Result<'worktree.diff'>> {
  const pathspec = checkRelative(path ?? '.');
  if (record.value !== 'ready' || !isInPlace(record))
    throw new HoldfastError(
      'invalid_lifecycle',
      record.value === 'preparing'
        ? 'The worktree is being prepared.'
        : 'The worktree has been removed.',
    );
  const key = `${record.id} ${restricted === true} ${pathspec}`;
  const patch =
    (offset > 0 && patches.find(key, expectedRevision)) ||
    (await computePatch(context, record, pathspec, restricted));
  const { bytes, files, revision, truncated } = patch;
  if (revision !== (expectedRevision ?? revision)) throw revisionConflict('The diff', revision);

  const maxBytes = context.host.settings['limits.read'];
  const result = fit(maxBytes, (size) => {
    const page = bytes.subarray(offset, offset + Math.max(size, 4));
    const more = offset + page.length < bytes.length;
    let end = (more && page.lastIndexOf(LF) + 1) || page.length;
    // A line that is longer than the page is split at a character boundary.
    while (end > 1 && page[end - 1] !== LF && ((bytes[offset + end] ?? 0) & 0xc0) === 0x80) end--;
    return {
      baseCommit: record.baseCommit,
      revision,
      truncated,
      fileCount: files.length,
      files: offset > 0 ? [] : files.slice(0, Math.ceil((MAX_FILES * size) / maxBytes)),
      patch: format === 'text' ? page.toString('utf8', 0, end) : '',
      data: format === 'raw' ? page.subarray(0, end) : undefined,
      nextOffset: more ? offset + end : undefined,
    };
  });
  if (result.nextOffset === undefined) patches.delete(key, patch);
  else patches.put(key, patch);
  return result;
}
