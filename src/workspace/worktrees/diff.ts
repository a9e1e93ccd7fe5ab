// Computes and pages the diff of a worktree's work, or of a part of it.
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import type { Fit } from '../read-files.js';
import type { WorktreeRecord } from '../records.js';
import type { CheckpointContext } from '../review/checkpoints.js';
import { needsCheckpoints, resolveRange, type DiffRange } from '../review/diff-range.js';
import { ReviewStore } from '../review/review-store.js';
import { checkRelative, Scope } from '../scope.js';
import { ViewerFilter } from '../viewer-filter.js';
import { readNewFile, readStoredFile } from './changed-file.js';
import {
  adminDirectory,
  isInPlace,
  NO_SUBMODULES,
  assumedUnchangedPaths,
  decodeGitText,
} from './checkout.js';
import { FAILED_FOR_VIEWERS, Git, GitFailed, nulTerminated } from './git.js';
import { PatchCache, type Patch } from './patch-cache.js';
import { explainDownloadFailure, trustedWorktreeGit } from './settings/trusted-git.js';

const MAX_FILES = 1000;
const FILES_PER_STAT_PAGE = 5000;
const LF = 0x0a;
const COLON = 0x3a;

const MAX_CHARACTER_BYTES = 4;

/**
 * If a viewer's diff contains files that are hidden from viewers, they are excluded and git runs
 * again. An agent may change another hidden file in between, so one retry is not always enough.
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
 * patch. Returns `undefined` if the output ends before the patch begins, as when it was truncated.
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
    // The counts read `3<tab>1<tab>path`, with `-` for both numbers if the file is binary.
    const [, added, deleted, path = ''] = /^(?:(\d+)|-)\t(?:(\d+)|-)\t(.*)$/s.exec(line) ?? [];
    const [additions, deletions] = [added, deleted].map((each) =>
      each ? Number(each) : undefined,
    );
    // A status reads `:100644 100755 <old object id> <new object id> M`, starting with the old mode.
    const [mode, , object, , letter] = statuses.get(path) ?? [];
    const status = letter === 'A' ? 'added' : letter === 'D' ? 'deleted' : 'modified';
    const file = { path: decodeGitText(path), status, additions, deletions } as const;
    changes.push({ path, base: `${mode} ${object}`, file });
  }
  return { changes, bytes: output.subarray(position) };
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
  const index = `${worktreeGit.scratch.pathForGit}/index`;
  // Preserve the index's timestamp, which git uses to decide which files it must re-read.
  await worktreeGit.runProgram('/bin/cp', ['-p', '--', `${adminDirectory(record)}/index`, index]);
  const git = worktreeGit.with({ env: { GIT_INDEX_FILE: index } });
  const listed = (...options: string[]): Promise<string[]> =>
    git.fields(['ls-files', '-z', ...options, '--', pathspec]);
  // Skip nested repositories, which git lists with a trailing slash.
  const untracked = (await listed('--others', '--exclude-standard')).filter(
    (each) => !each.endsWith('/'),
  );
  // git would leave these files out of the diff without reading them.
  const unchecked = [...untracked, ...assumedUnchangedPaths(record, await listed('-v', '--stage'))];
  if (unchecked.length === 0) return git;
  // Add each as an empty file that git will re-read. `git add` would store its content in the
  // repository.
  const empty = await git.text(['hash-object', '-w', '--stdin']);
  const input = nulTerminated(unchecked.map((path) => `100644 ${empty}\t${path}`));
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
  { from, to, baseCommit }: DiffRange,
  top: string,
  pathspec: string,
  viewerFilter?: ViewerFilter,
): Promise<Patch> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const result = await git.run([...DIFF, ...(to ? ['--cached'] : []), from, '--', pathspec]);
    const truncated = result.outcome === 'overflow';
    // `outcome` is git's exit code, or a string that says why git was killed.
    const succeeded = result.outcome === 0;
    const parsed = succeeded || truncated ? parseDiff(result.stdout) : undefined;
    if (!parsed) throw new GitFailed(result);
    const { changes, bytes } = parsed;
    const pathOf = ({ file }: Change): string => `${top}/${file.path}`;
    const hidden = await viewerFilter?.hiddenAmong(changes.map(pathOf));
    if (!hidden?.size) {
      const files = changes.map(({ file }) => file);
      // A truncated patch does not cover every file.
      const revision = hashOf(truncated ? hashOf(bytes) + JSON.stringify(files) : bytes);
      return { bytes, truncated, revision, files, baseCommit };
    }
    await excludeFromDiff(
      git,
      changes.filter((change) => hidden.has(pathOf(change))),
    );
  }
  throw new HoldfastError('unavailable', "The worktree's files keep changing. Try again.");
}

function computePatch(
  context: CheckpointContext,
  record: WorktreeRecord,
  pathspec: string,
  params: Parsed<'worktree.diff'>,
): Promise<Patch> {
  const { commonDir, path } = record;
  // The gateway sets `restricted` on a viewer's call.
  const { side, restricted: isViewer } = params;
  const review = new ReviewStore(context, record);
  const store = needsCheckpoints(params) && review.state.lastId > 0 ? review.objects : undefined;
  const viewerFilter = isViewer ? new ViewerFilter(context, path) : undefined;
  return Git.use(
    context,
    { commonDir, gitDir: commonDir, files: path, store },
    async (repositoryGit) => {
      const trusted = await trustedWorktreeGit(context, repositoryGit, record);
      try {
        const range = await resolveRange(trusted.git, record, review, params);
        const git = range.to ?? (await withFullIndex(range.git, record, pathspec));
        const patch = await runDiff(git, range, path, pathspec, viewerFilter);
        if (!side) return patch;
        // Only a file in the diff can be read, so a viewer gets nothing that the diff hides.
        const file = patch.files.find((each) => each.path === pathspec);
        if (!file || file.status === (side === 'old' ? 'added' : 'deleted'))
          throw new HoldfastError(
            'not_found',
            `${quote(pathspec)} is not among the changed files, or has no ${side} side. Paths start at the top of the worktree.`,
          );
        const bytes = await (side === 'old' || range.to
          ? readStoredFile(git, side === 'old' ? range.from : ':0', pathspec)
          : readNewFile(new Scope(path, context.host.settings), pathspec));
        return { ...patch, bytes, truncated: false, revision: hashOf(bytes), files: [file] };
      } catch (error) {
        throw explainDownloadFailure(error, trusted);
      }
    },
  ).catch((error: unknown) => {
    if (isViewer && error instanceof GitFailed)
      throw new HoldfastError(error.code, FAILED_FOR_VIEWERS);
    throw error;
  });
}

/** The same test as in vt/text/utf8.ts, which this layer may not import. */
function isUtf8Continuation(byte: number | undefined): boolean {
  return byte !== undefined && (byte & 0xc0) === 0x80;
}

/** Returns about `size` bytes of whole lines. A longer line is split at a character boundary. */
function linesAt(bytes: Buffer, offset: number, size: number): Buffer {
  // Every page has room for one character, so that paging always advances.
  const page = bytes.subarray(offset, offset + Math.max(size, MAX_CHARACTER_BYTES));
  const more = offset + page.length < bytes.length;
  const lastNewline = more ? page.lastIndexOf(LF) : -1;
  let end = lastNewline >= 0 ? lastNewline + 1 : page.length;
  while (end > 1 && page[end - 1] !== LF && isUtf8Continuation(bytes[offset + end])) end--;
  return page.subarray(0, end);
}

type Page = Pick<Result<'worktree.diff'>, 'files' | 'patch' | 'data' | 'nextOffset'>;

/** `fit` lowers `size` from `maxBytes` until the reply fits, so the file list shrinks with it. */
function pageOf(
  { bytes, files }: Patch,
  { offset, format, side }: Parsed<'worktree.diff'>,
  size: number,
  maxBytes: number,
): Page {
  if (format === 'stat') {
    const end = offset + Math.ceil((FILES_PER_STAT_PAGE * size) / maxBytes);
    const nextOffset = end < files.length ? end : undefined;
    return { files: files.slice(offset, end), patch: '', nextOffset };
  }
  const page = side ? bytes.subarray(offset, offset + size) : linesAt(bytes, offset, size);
  const end = offset + page.length;
  return {
    files: offset > 0 ? [] : files.slice(0, Math.ceil((MAX_FILES * size) / maxBytes)),
    patch: format === 'text' ? page.toString('utf8') : '',
    data: format === 'raw' ? page : undefined,
    nextOffset: end < bytes.length ? end : undefined,
  };
}

export async function diffWorktree(
  context: CheckpointContext,
  record: WorktreeRecord,
  params: Parsed<'worktree.diff'>,
  fit: Fit,
): Promise<Result<'worktree.diff'>> {
  const { path, offset, expectedRevision, knownRevision, side, restricted, turnId, since } = params;
  const pathspec = checkRelative(path ?? '.');
  const { value: state } = record;
  if (state !== 'ready' || !isInPlace(record))
    throw new HoldfastError(
      'invalid_lifecycle',
      state === 'preparing' ? 'The worktree is being prepared.' : 'The worktree has been removed.',
    );
  const key = JSON.stringify([record.id, restricted, side, turnId, since, pathspec]);
  const cached = offset > 0 ? patches.find(key, expectedRevision) : undefined;
  const patch = cached ?? (await computePatch(context, record, pathspec, params));
  const { files, revision, truncated, baseCommit } = patch;
  if (expectedRevision !== undefined && expectedRevision !== revision)
    throw revisionConflict('The diff', revision);

  const about = { baseCommit, revision, truncated, fileCount: files.length };
  if (revision === knownRevision) return { ...about, unchanged: true, files: [], patch: '' };

  const maxBytes = context.host.settings['limits.read'];
  const result = fit(maxBytes, (size) => ({ ...about, ...pageOf(patch, params, size, maxBytes) }));
  if (result.nextOffset === undefined) patches.delete(key, patch);
  else patches.put(key, patch);
  return result;
}
