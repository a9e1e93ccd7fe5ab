// This build: its version and its entry points, which all sit in one directory with this code.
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

export function entryPoint(name: 'keeper' | 'shard' | 'jobs' | 'probe' | 'agent-tools'): string {
  return shippedFile(`${name}.js`);
}

let known: string | undefined;

export function version(): string {
  const manifest = (): string => readFileSync(shippedFile('../package.json'), 'utf8');
  return (known ??= String(JSON.parse(manifest()).version));
}

let build: Build | undefined;

export function currentBuild(): Build {
  return (build ??= { version: version(), builtAt: Number(readFileSync(shippedFile('built-at'))) });
}

export function isOlderVersion(version: string, than: string): boolean {
  return version !== than && version.localeCompare(than, 'en', { numeric: true }) < 0;
}

/** A build that does not say what it is comes from before any did. */
export function isOlderThanCurrentBuild(other: Build | undefined): boolean {
  const { version, builtAt } = currentBuild();
  if (!other) return true;
  return other.version === version
    ? other.builtAt < builtAt
    : isOlderVersion(other.version, version);
}

/** In a service's private copy of the build: the package that it was copied from. */
export const ORIGIN_FILE = 'origin';

/** The directory of that copy, if this code runs from one. */
export function privateCopy(): string | undefined {
  return existsSync(shippedFile(`../${ORIGIN_FILE}`)) ? shippedFile('..') : undefined;
}

export function packageDirectories(): string[] {
  const copy = privateCopy();
  return copy ? [copy, readFileSync(copy + ORIGIN_FILE, 'utf8')] : [shippedFile('..')];
}

/** A version manager may have removed this process's Node. Linux still has it, for as long as it runs. */
export function nodePath(): string {
  if (existsSync(process.execPath)) return process.execPath;
  const running = findProgram(`/proc/${process.pid}/exe`);
  return running ?? findProgram('node', process.env.PATH) ?? process.execPath;
}
