// The running build: its version and its entry points, which sit beside this code in dist/.
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { findProgram } from './find-program.js';

export interface Build {
  version: string;
  builtAt: number;
}

export function shippedFile(name: string): string {
  return fileURLToPath(new URL(`./${name}`, import.meta.url));
}

export function entryPoint(
  name: 'keeper' | 'launch-shard' | 'jobs' | 'probe' | 'agent-tools',
): string {
  return shippedFile(`${name}.js`);
}

let cachedVersion: string | undefined;

export function version(): string {
  const manifest = (): string => readFileSync(shippedFile('../package.json'), 'utf8');
  return (cachedVersion ??= String(JSON.parse(manifest()).version));
}

let build: Build | undefined;

export function currentBuild(): Build {
  return (build ??= { version: version(), builtAt: Number(readFileSync(shippedFile('built-at'))) });
}

export function isOlderVersion(version: string, than: string): boolean {
  return version !== than && version.localeCompare(than, 'en', { numeric: true }) < 0;
}

/** `undefined` counts as older, because the first releases did not report their build. */
export function isOlderThanCurrentBuild(other: Build | undefined): boolean {
  const { version, builtAt } = currentBuild();
  if (!other) return true;
  return other.version === version
    ? other.builtAt < builtAt
    : isOlderVersion(other.version, version);
}

/** A file in a service's private copy of the build. It holds the path of the original package. */
export const ORIGIN_FILE = 'origin';

/** Returns the private copy's directory, if this code runs from one. */
export function privateCopy(): string | undefined {
  return existsSync(shippedFile(`../${ORIGIN_FILE}`)) ? shippedFile('..') : undefined;
}

export function packageDirectories(): string[] {
  const copy = privateCopy();
  return copy ? [copy, readFileSync(copy + ORIGIN_FILE, 'utf8')] : [shippedFile('..')];
}

/**
 * Returns a Node executable. A version manager may have removed the one that this process started
 * from, but on Linux /proc keeps it available while the process runs.
 */
export function nodePath(): string {
  if (existsSync(process.execPath)) return process.execPath;
  const running = findProgram(`/proc/${process.pid}/exe`);
  return running ?? findProgram('node', process.env.PATH) ?? process.execPath;
}
