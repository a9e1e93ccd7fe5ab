// The directory and the shell that a session starts with, within what the operator allows.
import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { findProgram } from '../system/find-program.js';
import { isWithin, realPath } from '../system/paths.js';

const OWNER = '{owner}';

/** A root that is an owner's own is made when it is first needed. */
export function ownerRoots(owner: string, patterns: string[] | undefined): string[] | undefined {
  return patterns?.map((pattern) => {
    const root = pattern.replaceAll(OWNER, owner);
    try {
      if (root !== pattern) mkdirSync(root, { recursive: true, mode: 0o700 });
    } catch {
      // A start there then says that the directory does not exist.
    }
    return root;
  });
}

export function requireWithinRoots(real: string, given: string, roots: string[] | undefined): void {
  if (!roots || roots.some((root) => isWithin(real, realPath(root)))) return;
  throw new HoldfastError(
    'forbidden',
    `Sessions may not start in ${quote(given)}. Give a "cwd" within ${roots.join(' or ')}.`,
  );
}

export function requireStartDirectory(given = '.', roots?: string[]): string {
  const cwd = resolve(
    roots?.[0] ?? homedir(),
    given.replace(/^~(?=\/|$)/, () => homedir()),
  );
  // First, so that the answer tells nothing of what lies outside.
  if (roots) requireWithinRoots(realPath(cwd), cwd, roots);
  let problem = 'is not a directory';
  try {
    if (statSync(cwd).isDirectory()) {
      accessSync(cwd, constants.X_OK);
      return cwd;
    }
  } catch (error) {
    problem = codeOf(error) === 'ENOENT' ? 'does not exist' : `can't be entered (${codeOf(error)})`;
  }
  throw new HoldfastError('startup_failed', `The directory ${quote(cwd)} ${problem}. Check "cwd".`);
}

/** The listed shell that `given` names, or by default the first. The caller's PATH has no say. */
export function resolveAllowedShell(
  given: string | undefined,
  shells: string[],
  path = '',
): string {
  // A shell acts by the name that it is run under, so only its directory's links are followed.
  const placeOf = (file: string): string => join(realPath(dirname(file)), basename(file));
  const isGiven = (file: string): boolean =>
    given === undefined ||
    (given.includes('/')
      ? placeOf(resolve('/', given)) === placeOf(file)
      : given === basename(file));
  const found = shells.flatMap((shell) => findProgram(shell, path, '/') ?? []).find(isGiven);
  if (found) return found;
  throw new HoldfastError(
    'forbidden',
    `The shell ${quote(given ?? 'bash')} is not allowed, or not installed. Those allowed are ${shells.join(', ')}.`,
  );
}
