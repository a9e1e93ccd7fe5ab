// A file lock that is held until its process exits, however it exits.
//
// The lock is a directory of numbered files, and the highest number names the holder. A dead
// holder's file is never replaced. Contenders race to create the next number, and only one can win.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../protocol/errors.js';
import { createExclusively, inodeId } from './files.js';
import { completeIdentity, identify, isAlive, type ProcessIdentity } from './process-identity.js';

interface Holder extends ProcessIdentity {
  /** The inode id of the lock directory, so that a copy of the directory counts as unlocked. */
  directory?: string;
}

function generations(directory: string): number[] {
  try {
    const numbers = readdirSync(directory).map(Number).filter(Number.isInteger);
    return numbers.sort((a, b) => b - a);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}

function holderOf(directory: string, generation: number, copied: boolean): Holder | undefined {
  let identity: Holder;
  try {
    const file = join(directory, String(generation));
    identity = completeIdentity(JSON.parse(readFileSync(file, 'utf8')), file);
  } catch (error) {
    // The file was emptied by a release or a power cut, or removed by a later holder.
    if (error instanceof SyntaxError || codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
  const sameDirectory = identity.directory ? identity.directory === inodeId(directory) : !copied;
  return sameDirectory && isAlive(identity) ? identity : undefined;
}

/**
 * `copied` says whether the state directory is a copy. It matters only for locks of stored format
 * 1, which don't record their directory.
 */
export function lockHolder(directory: string, copied = false): ProcessIdentity | undefined {
  return holderOf(directory, generations(directory)[0] ?? 0, copied);
}

type Acquired = { path: string; release: () => void } | { holder: ProcessIdentity };

export function acquireLock(directory: string, copied = false): Acquired {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  for (;;) {
    const last = generations(directory)[0] ?? 0;
    const holder = holderOf(directory, last, copied);
    if (holder) return { holder };
    const path = join(directory, String(last + 1));
    const self: Holder = { ...identify(process.pid), directory: inodeId(directory) };
    if (!createExclusively(path, JSON.stringify(self))) continue;
    const [highest, ...older] = generations(directory);
    // A slow contender can recreate a number that was already used and removed.
    if (highest !== last + 1) continue;
    for (const generation of older) rmSync(join(directory, String(generation)), { force: true });
    return { path, release: () => writeFileSync(path, '') };
  }
}
