// A lock that lasts as long as its process, however that ends.
//
// The lock is a directory of numbered files, and the highest names the holder. A dead holder's file is
// never replaced: the next number is created, which only one contender can do.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../protocol/errors.js';
import { createExclusively, inodeId } from './files.js';
import { completeIdentity, identify, isAlive, type ProcessIdentity } from './process-identity.js';

interface Holder extends ProcessIdentity {
  /** The lock's own directory. In a copy of that, nobody holds the lock. */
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
    // It was released, superseded, or emptied by a power cut.
    if (error instanceof SyntaxError || codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
  const here = identity.directory ? identity.directory === inodeId(directory) : !copied;
  return here && isAlive(identity) ? identity : undefined;
}

/** `copied` decides for a lock of format 1, which does not name its directory. */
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
    // A slow contender can create a number that was already used and cleared away.
    if (highest !== last + 1) continue;
    for (const generation of older) rmSync(join(directory, String(generation)), { force: true });
    return { path, release: () => writeFileSync(path, '') };
  }
}
