// Removes the lock files that a git of Holdfast's own left when it was killed.
import type { Git } from './git.js';

/** Call it only after such a kill, since nothing says whose a lock is. `ref` is a branch's full name. */
export function removeStaleLocks(git: Git, gitDir: string, ref?: string): Promise<void> {
  const locks = ['index', 'HEAD', 'ORIG_HEAD'].map((name) => `${gitDir}/${name}.lock`);
  if (ref?.startsWith('refs/heads/')) locks.push(`${git.location.commonDir}/${ref}.lock`);
  return git.script('rm -f -- "$@"', locks);
}
