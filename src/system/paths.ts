// Where one path lies with respect to another.
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** Both are absolute and normal. A folder is within itself. */
export function isWithin(path: string, folder: string): boolean {
  return folder === '/' || path === folder || path.startsWith(`${folder}/`);
}

/** Links are followed as far as the path exists. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path === '/' ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** From the outermost to the path itself, without the root. */
export function ancestry(path: string): string[] {
  return path === '/' ? [] : [...ancestry(dirname(path)), path];
}
