// Copies this build to a private directory for the services to run from. Services load code and
// spawn threads and keepers throughout their life, and an upgrade may replace the package at any
// time.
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

/** A running agent may restart its tools from the build that it started under. */
const UNUSED_COPIES_TO_KEEP = 2;

/** Another process may still be making a younger copy, or be about to use it. */
const MIN_AGE_TO_REMOVE_MS = 60_000;

/** The packages that are not bundled, and the parts of each that this platform needs. */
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

function copyBuild(root: string, copyPath: string): void {
  const staging = mkdtempSync(`${copyPath}.`);
  const copy = (from: string, to: string): void =>
    cpSync(from, join(staging, to), {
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
    writeFileSync(join(staging, ORIGIN_FILE), root);
    if (fingerprint(root) !== basename(copyPath)) throw new Error('the package is being replaced');
    renameSync(staging, copyPath);
  } catch (error) {
    // Not an error if another process finished the same copy first.
    if (!existsSync(copyPath)) throw error;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

/** Also removes the entries of processes that have exited. */
function isInUse(copyPath: string): boolean {
  const users = readDirectoryIfPresent(join(copyPath, 'users')).filter(Number);
  const alive = users.filter((name) => {
    const path = join(copyPath, 'users', name);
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
    .filter((copyPath) => !isInUse(copyPath))
    .map((copyPath) => ({
      place: copyPath,
      at: statSync(copyPath, { throwIfNoEntry: false })?.mtimeMs ?? 0,
    }))
    .sort((a, b) => b.at - a.at);
  for (const { place: copyPath, at } of unused.slice(UNUSED_COPIES_TO_KEEP))
    if (Math.abs(Date.now() - at) > MIN_AGE_TO_REMOVE_MS)
      rmSync(copyPath, { recursive: true, force: true });
}

/** Returns the copy's `dist` directory. The copy is kept for as long as this process runs. */
export function usePrivateBuild(): string {
  const root = realpathSync(shippedFile('..'));
  const isCopy = existsSync(join(root, ORIGIN_FILE));
  const copyPath = isCopy ? root : join(buildsDirectory(), fingerprint(root));
  if (!existsSync(copyPath)) {
    mkdirSync(dirname(copyPath), { recursive: true, mode: 0o700 });
    copyBuild(root, copyPath);
  }
  // This fails on a file system that is mounted noexec, where node-pty could not be loaded.
  accessSync(join(copyPath, 'dist/holdfast.cjs'), constants.X_OK);
  try {
    mkdirSync(join(copyPath, 'users'), { recursive: true });
    writeAtomically(
      join(copyPath, 'users', `${process.pid}`),
      JSON.stringify(identify(process.pid)),
    );
    if (!isCopy) removeUnused(dirname(copyPath));
  } catch {
    // Registering fails on a full disk. The copy is still usable, and no newer copy can be made
    // that would evict it.
  }
  return join(copyPath, 'dist');
}
