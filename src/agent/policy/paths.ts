// Which files an agent may read and edit without approval.
import { basename, isAbsolute, relative } from 'node:path';
import { isWithin, realPath } from '../../system/paths.js';
import { isSecret } from '../../workspace/secret-files.js';
import { PROJECT_SETTINGS } from '../adapters/registry.js';

/** Editing these paths could run a command, or change what an agent asks about. */
function isGuarded(relativePath: string): boolean {
  const path = `/${relativePath}/`.toLowerCase();
  return ['.git', '.env', ...PROJECT_SETTINGS].some((name) =>
    path.includes(`/${name.toLowerCase()}/`),
  );
}

/** Resolves a path, following symlinks. Returns `undefined` if agents could interpret it differently. */
export function resolvePath(path: string, directory: string): string | undefined {
  // Agents differ on whether `..` follows symlinks, and on expanding `~`, variables and URLs.
  if (/(?:^|\/)\.\.(?:\/|$)|^[~$@]|^\w+:\/|\0/.test(path)) return undefined;
  return realPath(isAbsolute(path) ? path : `${directory}/${path}`);
}

/** Returns the path relative to `root`, or `undefined` if it is outside. */
function pathWithin(path: string, directory: string, root = directory): string | undefined {
  const [resolved, realRoot] = [resolvePath(path, directory), realPath(root)];
  return resolved !== undefined && isWithin(resolved, realRoot)
    ? relative(realRoot, resolved)
    : undefined;
}

export function isReadable(path: string, directory: string, root = directory): boolean {
  const relativePath = pathWithin(path, directory, root);
  return relativePath !== undefined && !isSecret(relativePath) && !isSecret(basename(path));
}

export function isEditable(path: string, directory: string): boolean {
  const relativePath = pathWithin(path, directory);
  return relativePath !== undefined && !isGuarded(relativePath);
}
