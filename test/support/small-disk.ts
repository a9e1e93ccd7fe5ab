// A disk that a test can fill. Mounting one needs root.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { inFolder } from './folders.js';

const mount = (folder, size) =>
  spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'holdfast-test', folder]).status === 0;

export const canMount = await inFolder(
  (folder) => mount(folder, '1m') && spawnSync('umount', [folder]).status === 0,
);

/** Gives the function that takes it away. */
export function mountDisk(folder, size = '32m') {
  mkdirSync(folder);
  if (!mount(folder, size)) throw new Error(`No disk could be mounted at ${folder}`);
  return () => void execFileSync('umount', ['--lazy', folder]);
}
