// How a worktree differs from its base commit.
import { HoldfastError, revisionConflict } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import type { Fit } from '../read-files.js';
import type { WorkspaceRecord, WorktreeRecord } from '../record.js';
import { checkRelative } from '../scope.js';
import { adminFolder, inPlace, NO_SUBMODULES, overlooked, shown } from './checkout.js';
import { Git, GitFailed } from './git.js';

const MAX_FILES = 1000;
const LF = 0x0a;

type Changes = Result<'worktree.diff'>['files'];

/** From `git diff --raw --numstat -z`: each file's status and path, and then each one's counts with its path. */
function changesIn(fields: string[]): Changes {
  const letters = new Map<string, string | undefined>();
  let at = 0;
  for (; fields[at]?.startsWith(':'); at += 2)
    letters.set(fields[at + 1] ?? '', fields[at]?.at(-1));
  return fields.slice(at).map((line) => {
    const [, added, deleted, path = ''] = /^(?:(\d+)|-)\t(?:(\d+)|-)\t(.*)$/s.exec(line) ?? [];
    const [additions, deletions] = [added, deleted].map((each) =>
      each ? Number(each) : undefined,
    );
    const letter = letters.get(path);
    const status = letter === 'A' ? 'added' : letter === 'D' ? 'deleted' : 'modified';
    return { path: shown(path), status, additions, deletions };
  });
}

/** A copy of the index that has every file which is not ignored, so that the agent's own stays as it is. */
async function fullIndex(
  git: Git,
  record: WorktreeRecord,
  only: string,
): Promise<Record<string, string>> {
  const env = { GIT_INDEX_FILE: `${git.scratch.seen}/index` };
  // With its time, by which git knows which files it must read to be sure.
  await git.program('/bin/cp', ['-p', '--', `${adminFolder(record)}/index`, env.GIT_INDEX_FILE]);
  const listed = (...options: string[]): Promise<string[]> =>
    git.fields(['ls-files', '-z', ...options, '--', only], { env });
  // A repository inside it ends with a slash.
  const untracked = (await listed('--others', '--exclude-standard')).filter(
    (each) => !each.endsWith('/'),
  );
  const unknown = [...untracked, ...overlooked(record, await listed('-v', '--stage'))];
  if (unknown.length === 0) return env;
  // Each is noted as an empty file that has yet to be read. `git add` would store its content.
  const empty = await git.text(['hash-object', '-w', '--stdin']);
  const input = Buffer.from(unknown.map((path) => `100644 ${empty}\t${path}\0`).join(''), 'latin1');
  await git.text(['update-index', '-z', '--index-info'], { env, input });
  return env;
}

export async function diffOf(
  workspace: WorkspaceRecord,
  record: WorktreeRecord,
  { path, offset, expectedRevision, format }: Parsed<'worktree.diff'>,
  fit: Fit,
): Promise<Result<'worktree.diff'>> {
  const { commonDir, baseCommit } = record;
  const only = checkRelative(path ?? '.');
  if (record.value !== 'ready' || !inPlace(record))
    throw new HoldfastError(
      'invalid_lifecycle',
      record.value === 'preparing'
        ? 'The worktree is being prepared.'
        : 'The worktree has been removed.',
    );
  const place = { commonDir, gitDir: commonDir, files: record.path };
  const { files, patch } = await Git.use(workspace, place, async (repository) => {
    const git = await repository.inWorktree(adminFolder(record));
    const env = await fullIndex(git, record, only);
    const diff = (...form: string[]): string[] => [
      ...[
        'diff',
        ...form,
        '--no-renames',
        '--no-ext-diff',
        '--no-textconv',
        '--no-color',
        '--no-relative',
      ],
      ...[
        NO_SUBMODULES,
        '--submodule=short',
        '--src-prefix=a/',
        '--dst-prefix=b/',
        baseCommit,
        '--',
        only,
      ],
    ];
    return {
      files: changesIn(await git.fields(diff('--raw', '--numstat', '-z'), { env })),
      patch: await git.try(diff('--patch'), { env }),
    };
  });
  const truncated = patch.status === 'overflow';
  if (patch.status !== 0 && !truncated) throw new GitFailed(patch);
  const revision = hashOf(patch.output);
  if (revision !== (expectedRevision ?? revision)) throw revisionConflict('The diff', revision);

  const most = workspace.host.settings['limits.read'];
  return fit(most, (size) => {
    const page = patch.output.subarray(offset, offset + Math.max(size, 4));
    const more = offset + page.length < patch.output.length;
    let end = (more && page.lastIndexOf(LF) + 1) || page.length;
    // A line that is longer than the page is cut between characters.
    while (end > 1 && page[end - 1] !== LF && ((patch.output[offset + end] ?? 0) & 0xc0) === 0x80)
      end--;
    return {
      ...{ baseCommit, revision, truncated, fileCount: files.length },
      files: offset > 0 ? [] : files.slice(0, Math.ceil((MAX_FILES * size) / most)),
      patch: format === 'text' ? page.toString('utf8', 0, end) : '',
      data: format === 'raw' ? page.subarray(0, end) : undefined,
      nextOffset: more ? offset + end : undefined,
    };
  });
}
