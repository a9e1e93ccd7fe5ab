// Which files an agent may read and edit without a person being asked.
import { basename, isAbsolute, relative } from 'node:path';
import { isWithin, realPath } from '../../system/paths.js';
import { PROJECT_SETTINGS } from '../adapters/registry.js';
import { isSecret } from '../../workspace/secret-files.js';

/** An edit there could have a command run, or change what an agent asks about. */
function isGuarded(inside: string): boolean {
  const path = `/${inside}/`.toLowerCase();
  return ['.git', '.env', ...PROJECT_SETTINGS].some((name) =>
    path.includes(`/${name.toLowerCase()}/`),
  );
}

/** Where the path leads, with no links in it. Returns nothing if agents could differ on that. */
export function resolvePath(path: string, directory: string): string | undefined {
  // An agent may take `..` by the text or by the links, `~` for the home directory, and a URL or a variable as such.
  if (/(?:^|\/)\.\.(?:\/|$)|^[~$@]|^\w+:\/|\0/.test(path)) return undefined;
  return realPath(isAbsolute(path) ? path : `${directory}/${path}`);
}

/** The path from the top of `root`, if it is in there. */
function pathWithin(path: string, directory: string, root = directory): string | undefined {
  const [place, top] = [resolvePath(path, directory), realPath(root)];
  return place !== undefined && isWithin(place, top) ? relative(top, place) : undefined;
}

export function isReadable(path: string, directory: string, root = directory): boolean {
  const inside = pathWithin(path, directory, root);
  return inside !== undefined && !isSecret(inside) && !isSecret(basename(path));
}

export function isEditable(path: string, directory: string): boolean {
  const inside = pathWithin(path, directory);
  return inside !== undefined && !isGuarded(inside);
}
