// A disk that a test can fill. Mounting one needs root.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { inDirectory } from './directories.js';

const mount = (directory, size) =>
  spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'holdfast-test', directory]).status ===
  0;

export const canMount = await inDirectory(
  (directory) => mount(directory, '1m') && spawnSync('umount', [directory]).status === 0,
);

/** Mounts a tmpfs, and returns a function that unmounts it. */
export function mountDisk(directory, size = '32m') {
  mkdirSync(directory);
  if (!mount(directory, size)) throw new Error(`Could not mount a tmpfs at ${directory}`);
  return () => void execFileSync('umount', ['--lazy', directory]);
}
