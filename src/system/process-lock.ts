// A lock that lasts as long as its process, however that ends.
//
// The lock is a folder of numbered files, and the highest names the holder. A dead holder's file is
// never replaced: the next number is created, which only one contender can do.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../protocol/errors.js';
import { createExclusively, directoryId } from './files.js';
import { completeIdentity, identify, isAlive, type ProcessIdentity } from './process-identity.js';

interface Holder extends ProcessIdentity {
  /** The lock's own directory. In a copy of that, nobody holds the lock. */
  directory?: string;
}

function generations(folder: string): number[] {
  try {
    const numbers = readdirSync(folder).map(Number).filter(Number.isInteger);
    return numbers.sort((a, b) => b - a);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}

function holderOf(folder: string, generation: number, copied: boolean): Holder | undefined {
  let identity: Holder;
  try {
    const file = join(folder, String(generation));
    identity = completeIdentity(JSON.parse(readFileSync(file, 'utf8')), file);
  } catch (error) {
    // It was released, superseded, or emptied by a power cut.
    if (error instanceof SyntaxError || codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
  const here = identity.directory ? identity.directory === directoryId(folder) : !copied;
  return here && isAlive(identity) ? identity : undefined;
}

/** `copied` decides for a lock of format 1, which does not name its directory. */
export function lockHolder(folder: string, copied = false): ProcessIdentity | undefined {
  return holderOf(folder, generations(folder)[0] ?? 0, copied);
}

type Acquired = { path: string; release: () => void } | { holder: ProcessIdentity };

export function acquireLock(folder: string, copied = false): Acquired {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (;;) {
    const last = generations(folder)[0] ?? 0;
    const holder = holderOf(folder, last, copied);
    if (holder) return { holder };
    const path = join(folder, String(last + 1));
    const self: Holder = { ...identify(process.pid), directory: directoryId(folder) };
    if (!createExclusively(path, JSON.stringify(self))) continue;
    const [highest, ...older] = generations(folder);
    // A slow contender can create a number that was already used and cleared away.
    if (highest !== last + 1) continue;
    for (const generation of older) rmSync(join(folder, String(generation)), { force: true });
    return { path, release: () => writeFileSync(path, '') };
  }
}
