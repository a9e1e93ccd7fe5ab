// Reads a changed file of a worktree as git has stored it, or as it is now.
import { open } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Scope } from '../scope.js';
import { MAX_OUTPUT_BYTES } from './git-process.js';
import { GitFailed, type Git } from './git.js';

function tooLarge(path: string): HoldfastError {
  return new HoldfastError('payload_too_large', `${quote(path)} is larger than 32 MiB.`, {
    limit: MAX_OUTPUT_BYTES,
  });
}

/** No filter runs. `tree` is the id of a commit or a tree, or `:0` for the index. */
export async function readStoredFile(git: Git, tree: string, path: string): Promise<Buffer> {
  const result = await git.run(['cat-file', 'blob', `${tree}:${path}`]);
  if (result.outcome === 'overflow') throw tooLarge(path);
  if (result.outcome !== 0) throw new GitFailed(result);
  return result.stdout;
}

export function readNewFile(worktree: Scope, path: string): Promise<Buffer> {
  return worktree.withFile(path, async ({ stablePath, real, stats }) => {
    // A link could lead to an unchanged file outside the workspace, which no diff shows.
    if (!stats.isFile() || real !== `${worktree.root}/${path}`)
      throw new HoldfastError('invalid_request', `${quote(path)} is not a regular file.`);
    if (stats.size > MAX_OUTPUT_BYTES) throw tooLarge(path);
    const file = await open(stablePath, 'r');
    // The stream closes the file. Its end is fixed, since the file may be growing.
    return buffer(file.createReadStream({ end: MAX_OUTPUT_BYTES - 1 }));
  });
}
