// The directories that may be workspaces, and those in which Holdfast makes its own.
import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { dataDirectory } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { toName } from '../protocol/names.js';
import { createExclusively } from '../system/files.js';
import { isWithin, realPath } from '../system/paths.js';
import { requireSandboxableDirectory } from '../sandbox/mounts.js';
import { ownerRoots } from '../config/session-roots.js';
import { Scope } from './scope.js';

export function requireInRoots(
  settings: Settings,
  owner: string,
  real: string,
  what = quote(real),
): void {
  const roots = ownerRoots(owner, settings['sessions.roots']);
  if (!roots || roots.some((root) => isWithin(real, realPath(root)))) return;
  throw new HoldfastError(
    'forbidden',
    `${what} is not within ${roots.join(' or ')} (sessions.roots).`,
  );
}

/** Its files can be read and written, so with a mandatory sandbox it must be a directory that one could have. */
export function requireAllowed(settings: Settings, owner: string, real: string): void {
  requireInRoots(settings, owner, real);
  if (settings['sandbox.required']) requireSandboxableDirectory(real);
  else if (
    ['/proc', '/sys', '/dev'].some((each) => isWithin(real, each) && !isWithin(real, '/dev/shm'))
  )
    throw new HoldfastError('forbidden', `${quote(real)} is the kernel's.`);
}

/** A directory that a caller names, once it is known to be within the roots. */
export async function openDirectoryScope(
  settings: Settings,
  owner: string,
  given: string,
): Promise<Scope> {
  const real = realPath(resolve(given.replace(/^~(?=\/|$)/, () => homedir())));
  // First, so that the answer tells nothing of what lies outside.
  requireInRoots(settings, owner, real, quote(given));
  const scope = new Scope(real, settings);
  await scope.withCheckedFile(real, given, ({ stats }) => {
    if (!stats.isDirectory())
      throw new HoldfastError('invalid_request', `${quote(given)} is not a directory.`);
  });
  return scope;
}

/** A path for a new workspace's or worktree's directory, whose name is like `label` and ends as no other does. */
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
      `${quote(directory)} is among Holdfast's own files. Give the setting workspaces.folder another place.`,
    );
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    // The root may itself be a repository.
    createExclusively(join(directory, '.gitignore'), '*\n');
  } catch (error) {
    throw new HoldfastError(
      'startup_failed',
      `The directory ${quote(directory)} can't be made (${codeOf(error)}). See the setting workspaces.folder.`,
    );
  }
  return join(directory, `${slugify(label)}-${id.slice(-8)}`);
}

/** Safe in a directory's name and in a branch's. */
export function slugify(label: string): string {
  return (
    toName(label)
      .slice(0, 32)
      .replace(/^[-_]+|[-_]+$/g, '') || 'x'
  );
}
