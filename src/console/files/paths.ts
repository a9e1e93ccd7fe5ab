// Takes apart and displays the relative paths of a session's files.
import { escapeInvisible } from '../components/format.js';

export const ROOT = '.';

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function parentOf(path: string): string {
  return path.includes('/') ? path.slice(0, path.lastIndexOf('/')) : ROOT;
}

/** Outermost first, without the root. */
export function ancestorsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** A name can hold any character but `/`, including those that reverse or hide its extension. */
export function displayName(name: string): string {
  return escapeInvisible(name).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
}

/** Ignores case, and puts `2` before `10`. */
export const compareNames = new Intl.Collator('en', { numeric: true }).compare;

export function imageKindOf(path: string): 'raster' | 'svg' | undefined {
  if (/\.svg$/i.test(path)) return 'svg';
  return /\.(?:a?png|jpe?g|gif|webp|avif|bmp|ico)$/i.test(path) ? 'raster' : undefined;
}
