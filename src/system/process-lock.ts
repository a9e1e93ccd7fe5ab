// A lock that lasts as long as its process, however that ends.
//
// The lock is a folder of numbered files, and the highest names the holder. A dead holder's file is
// never replaced: the next number is created, which only one contender can do.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../protocol/errors.js';
import { createExclusively } from './files.js';
import { identify, isAlive, type ProcessIdentity } from './process-identity.js';

function generations(folder: string): number[] {
  try {
    const numbers = readdirSync(folder).map(Number).filter(Number.isInteger);
    return numbers.sort((a, b) => b - a);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}

function holderOf(folder: string, generation: number): ProcessIdentity | undefined {
  let identity: ProcessIdentity;
  try {
    identity = JSON.parse(readFileSync(join(folder, String(generation)), 'utf8'));
  } catch (error) {
    // It was released, superseded, or emptied by a power cut.
    if (error instanceof SyntaxError || codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
  return isAlive(identity) ? identity : undefined;
}

export function lockHolder(folder: string): ProcessIdentity | undefined {
  return holderOf(folder, generations(folder)[0] ?? 0);
}

type Acquired = { release: () => void } | { holder: ProcessIdentity };

export function acquireLock(folder: string): Acquired {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (;;) {
    const last = generations(folder)[0] ?? 0;
    const holder = holderOf(folder, last);
    if (holder) return { holder };
    const path = join(folder, String(last + 1));
    if (!createExclusively(path, JSON.stringify(identify(process.pid)))) continue;
    const [highest, ...older] = generations(folder);
    // A slow contender can create a number that was already used and cleared away.
    if (highest !== last + 1) continue;
    for (const generation of older) rmSync(join(folder, String(generation)), { force: true });
    return { release: () => writeFileSync(path, '') };
  }
}
