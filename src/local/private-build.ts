// A copy of this build for the services to run from. They start threads and keepers, and load code,
// for as long as they live, and an upgrade may replace or remove the package at any time.
import { createHash } from 'node:crypto';
import {
  accessSync,
  constants,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, relative } from 'node:path';
import { buildsDirectory } from '../config/load-settings.js';
import { readDirectoryIfPresent, readIfPresent, writeAtomically } from '../system/files.js';
import { ORIGIN_FILE, shippedFile } from '../system/installation.js';
import { identify, isAlive } from '../system/process-identity.js';

/** A running agent may start its tools again from the build that it began under. */
const UNUSED_KEPT = 2;

/** Another process may be about to use a copy that is younger than this, or still be making it. */
const SETTLED_MS = 60_000;

/** What the bundles load from outside, and the parts of it that this machine needs. */
const PACKAGES = {
  'node-pty': [
    'package.json',
    'lib',
    'build/Release',
    `prebuilds/${process.platform}-${process.arch}`,
  ],
  piscina: ['package.json', 'dist'],
};

/** Only short commands, compilers and debuggers read these. */
const UNNEEDED = /^(?:types|command\.(?:cjs|cache))$|\.(?:map|d\.ts)$/;

function fingerprint(root: string): string {
  const hash = createHash('sha256').update(root);
  for (const name of ['../package.json', ...readdirSync(join(root, 'dist')).sort()]) {
    const { size, mtimeMs } = statSync(join(root, 'dist', name));
    hash.update(`${name} ${size} ${mtimeMs}`);
  }
  return hash.digest('hex').slice(0, 16);
}

function copyBuild(root: string, place: string): void {
  const draft = mkdtempSync(`${place}.`);
  const copy = (from: string, to: string): void =>
    cpSync(from, join(draft, to), {
      recursive: true,
      dereference: true,
      filter: (path) => !UNNEEDED.test(basename(path)),
    });
  try {
    for (const name of ['package.json', 'dist']) copy(join(root, name), name);
    for (const [name, parts] of Object.entries(PACKAGES)) {
      const source = dirname(dirname(createRequire(import.meta.url).resolve(name)));
      for (const part of parts.map((each) => join(source, each)).filter(existsSync))
        copy(part, join('node_modules', name, relative(source, part)));
    }
    writeFileSync(join(draft, ORIGIN_FILE), root);
    if (fingerprint(root) !== basename(place)) throw new Error('the package is being replaced');
    renameSync(draft, place);
  } catch (error) {
    // Another process was quicker.
    if (!existsSync(place)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Forgets the processes that have ended. */
function isInUse(place: string): boolean {
  const users = readDirectoryIfPresent(join(place, 'users')).filter(Number);
  const alive = users.filter((name) => {
    const path = join(place, 'users', name);
    const text = readIfPresent(path)?.toString();
    if (text && isAlive(JSON.parse(text))) return true;
    rmSync(path, { force: true });
    return false;
  });
  return alive.length > 0;
}

function removeUnused(directory: string): void {
  const unused = readdirSync(directory)
    .map((name) => join(directory, name))
    .filter((place) => !isInUse(place))
    .map((place) => ({ place, at: statSync(place, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.at - a.at);
  for (const { place, at } of unused.slice(UNUSED_KEPT))
    if (Math.abs(Date.now() - at) > SETTLED_MS) rmSync(place, { recursive: true, force: true });
}

/** Returns the directory of the copy's code. The copy is kept for as long as this process lives. */
export function usePrivateBuild(): string {
  const root = realpathSync(shippedFile('..'));
  const isCopy = existsSync(join(root, ORIGIN_FILE));
  const place = isCopy ? root : join(buildsDirectory(), fingerprint(root));
  if (!existsSync(place)) {
    mkdirSync(dirname(place), { recursive: true, mode: 0o700 });
    copyBuild(root, place);
  }
  // This fails on a file system that is mounted noexec, where node-pty could not be loaded.
  accessSync(join(place, 'dist/holdfast.cjs'), constants.X_OK);
  try {
    mkdirSync(join(place, 'users'), { recursive: true });
    writeAtomically(join(place, 'users', `${process.pid}`), JSON.stringify(identify(process.pid)));
    if (!isCopy) removeUnused(dirname(place));
  } catch {
    // On a full disk the copy is still good, and no other can be made to take its place.
  }
  return join(place, 'dist');
}
