// Decides which directories may be workspaces, and where Holdfast creates new workspaces and
// worktrees.
import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { dataDirectory } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';
import { because } from '../protocol/error-causes.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { toName } from '../protocol/names.js';
import { createExclusively } from '../system/files.js';
import { isWithin, realPath } from '../system/paths.js';
import { requireSandboxableDirectory } from '../sandbox/mounts.js';
import { ownerRoots } from '../config/session-roots.js';
import { Scope } from './scope.js';

/** Throws unless `real` is inside the owner's `sessions.roots`. `subject` names it in the error. */
export function requireInRoots(
  settings: Settings,
  owner: string,
  real: string,
  subject = quote(real),
): void {
  const roots = ownerRoots(owner, settings['sessions.roots']);
  if (!roots || roots.some((root) => isWithin(real, realPath(root)))) return;
  throw new HoldfastError(
    'forbidden',
    `${subject} is not within ${roots.join(' or ')} (sessions.roots).`,
    because('outside_roots', { roots }),
  );
}

/**
 * Throws unless the directory may be a workspace. A workspace's files can be read and written, so
 * if sandboxing is mandatory, it must be a directory that a sandbox may mount.
 */
export function requireAllowed(settings: Settings, owner: string, real: string): void {
  requireInRoots(settings, owner, real);
  if (settings['sandbox.required']) requireSandboxableDirectory(real);
  else if (
    ['/proc', '/sys', '/dev'].some((each) => isWithin(real, each) && !isWithin(real, '/dev/shm'))
  )
    throw new HoldfastError(
      'forbidden',
      `${quote(real)} is a kernel file system, and can't be used as a workspace.`,
    );
}

/**
 * Returns a scope for a directory that the caller names, after checking that it is inside the
 * roots.
 */
export async function openDirectoryScope(
  settings: Settings,
  owner: string,
  path: string,
): Promise<Scope> {
  const real = realPath(resolve(path.replace(/^~(?=\/|$)/, () => homedir())));
  // Check the roots first, so that the error reveals nothing about paths outside them.
  requireInRoots(settings, owner, real, quote(path));
  const scope = new Scope(real, settings);
  await scope.withCheckedFile(real, path, ({ stats }) => {
    if (!stats.isDirectory())
      throw new HoldfastError('invalid_request', `${quote(path)} is not a directory.`);
  });
  return scope;
}

/** Returns a unique path for a new workspace or worktree, and creates its parent directory. */
export function newDirectoryPath(
  settings: Settings,
  owner: string,
  kind: 'workspaces' | 'worktrees',
  { label, id }: { label: string; id: string },
): string {
  const [root] = ownerRoots(owner, settings['sessions.roots']) ?? [];
  const base =
    settings['workspaces.folder']?.replaceAll('{owner}', owner) ??
    (root ? join(root, '.holdfast') : dataDirectory());
  const directory = realPath(join(base, owner, kind));
  requireInRoots(
    settings,
    owner,
    directory,
    `The directory for ${kind}, ${quote(directory)} (workspaces.folder),`,
  );
  if (new Scope(directory, settings).hidden.some((each) => isWithin(directory, each)))
    throw new HoldfastError(
      'forbidden',
      `${quote(directory)} is inside Holdfast's own files. Set workspaces.folder to another directory.`,
    );
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    // The root may itself be a repository, which should not see these directories.
    createExclusively(join(directory, '.gitignore'), '*\n');
  } catch (error) {
    throw new HoldfastError(
      'startup_failed',
      `Can't create the directory ${quote(directory)} (${codeOf(error)}). Check the setting workspaces.folder.`,
    );
  }
  return join(directory, `${slugify(label)}-${id.slice(-8)}`);
}

/** Converts a label to text that is safe in a directory name and in a branch name. */
export function slugify(label: string): string {
  return (
    toName(label)
      .slice(0, 32)
      .replace(/^[-_]+|[-_]+$/g, '') || 'x'
  );
}
