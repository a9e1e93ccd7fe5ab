// Which files an agent may read and edit without a person being asked.
import { isAbsolute, relative } from 'node:path';
import { isWithin, realPath } from '../../system/paths.js';
import { PROJECT_SETTINGS } from '../adapters/registry.js';

/** An agent that asks before reading one of these has a reason to. */
const SECRETS_FILE = /\.env(?:\.[^/]*)?$/i;

/** An edit there could have a command run, or change what an agent asks about. */
function isGuarded(inside: string): boolean {
  const path = `/${inside}/`.toLowerCase();
  return ['.git', '.env', ...PROJECT_SETTINGS].some((name) =>
    path.includes(`/${name.toLowerCase()}/`),
  );
}

/** Where the path leads, with no links in it. Returns nothing if agents could differ on that. */
export function placeOf(path: string, folder: string): string | undefined {
  // An agent may take `..` by the text or by the links, `~` for the home directory, and a URL or a variable as such.
  if (/(?:^|\/)\.\.(?:\/|$)|^[~$@]|^\w+:\/|\0/.test(path)) return undefined;
  return realPath(isAbsolute(path) ? path : `${folder}/${path}`);
}

/** The path from the top of `root`, if it is in there. */
function pathWithin(path: string, folder: string, root = folder): string | undefined {
  const [place, top] = [placeOf(path, folder), realPath(root)];
  return place !== undefined && isWithin(place, top) ? relative(top, place) : undefined;
}

export function isReadable(path: string, folder: string, root = folder): boolean {
  const inside = pathWithin(path, folder, root);
  return inside !== undefined && !SECRETS_FILE.test(path) && !SECRETS_FILE.test(inside);
}

export function isEditable(path: string, folder: string): boolean {
  const inside = pathWithin(path, folder);
  return inside !== undefined && !isGuarded(inside);
}
