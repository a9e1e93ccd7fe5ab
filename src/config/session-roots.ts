// Enforces `sessions.roots`: the directories in which sessions may start.
import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { because, type ErrorCause } from '../protocol/error-causes.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { isWithin, realPath } from '../system/paths.js';

const OWNER = '{owner}';

/** Expands `{owner}` in the configured roots, and creates each per-owner root on first use. */
export function ownerRoots(owner: string, patterns: string[] | undefined): string[] | undefined {
  return patterns?.map((pattern) => {
    const root = pattern.replaceAll(OWNER, owner);
    try {
      if (root !== pattern) mkdirSync(root, { recursive: true, mode: 0o700 });
    } catch {
      // Starting a session there then reports that the directory does not exist.
    }
    return root;
  });
}

/** `real` is the path with symlinks resolved. `given` is the path to show in the error. */
export function requireWithinRoots(real: string, given: string, roots: string[] | undefined): void {
  if (!roots || roots.some((root) => isWithin(real, realPath(root)))) return;
  throw new HoldfastError(
    'forbidden',
    `Sessions may not start in ${quote(given)}. Give a "cwd" within ${roots.join(' or ')}.`,
    because('outside_roots', { roots }),
  );
}

/** Resolves a session's `cwd`. Throws unless it is an accessible directory within the roots. */
export function requireStartDirectory(given = '.', roots?: string[]): string {
  const cwd = resolve(
    roots?.[0] ?? homedir(),
    given.replace(/^~(?=\/|$)/, () => homedir()),
  );
  // Check the roots first, so that errors reveal nothing about paths outside them.
  if (roots) requireWithinRoots(realPath(cwd), cwd, roots);
  let problem = 'is not a directory';
  let cause: ErrorCause = 'not_a_directory';
  try {
    if (statSync(cwd).isDirectory()) {
      accessSync(cwd, constants.X_OK);
      return cwd;
    }
  } catch (error) {
    const code = codeOf(error);
    problem = code === 'ENOENT' ? 'does not exist' : `can't be entered (${code})`;
    cause = code === 'EACCES' ? 'access_denied' : 'no_such_path';
  }
  throw new HoldfastError(
    'startup_failed',
    `The directory ${quote(cwd)} ${problem}. Check "cwd".`,
    because(cause, { path: cwd }),
  );
}
