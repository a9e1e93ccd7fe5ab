// Looks at a sandbox's files from outside it, and sees no more than it does.
import { closeSync, fstatSync, openSync, readlinkSync, type BigIntStats } from 'node:fs';
import { open } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Mount } from '../../store/sandbox-record.js';
import { isWithin } from '../../system/paths.js';
import { mountHolding } from './mounts.js';

/** Linux's flag that opens a file only to name it. */
const O_PATH = 0o10000000;

export interface Located {
  /** With no links in it. */
  path: string;
  stats: BigIntStats;
}

function describe(fd: number): Located {
  return { path: readlinkSync(`/proc/self/fd/${fd}`), stats: fstatSync(fd, { bigint: true }) };
}

/** Both facts are of one file, however the links on the way to it change meanwhile. */
export function locate(path: string): Located {
  const fd = openSync(path, O_PATH);
  try {
    return describe(fd);
  } finally {
    closeSync(fd);
  }
}

/** Its methods throw for what the sandbox would not find. */
export class SandboxView {
  constructor(private readonly mounts: Mount[]) {}

  statSync(path: string): BigIntStats {
    return this.#ifShown(locate(this.#outside(path)));
  }

  async stat(path: string): Promise<BigIntStats> {
    const file = await open(this.#outside(path), O_PATH);
    try {
      return this.#ifShown(describe(file.fd));
    } finally {
      await file.close();
    }
  }

  has(path: string): boolean {
    try {
      return Boolean(this.statSync(path));
    } catch {
      return false;
    }
  }

  #outside(path: string): string {
    const mount = mountHolding(this.mounts, path);
    if (!mount || mount.kind === 'hidden') throw new Error('It is not in the sandbox');
    return mount.kind === 'link' ? path : join(mount.from, relative(mount.at, path));
  }

  #ifShown({ path, stats }: Located): BigIntStats {
    const shows = (mount: Mount): boolean =>
      (mount.kind === 'read' || mount.kind === 'write') &&
      isWithin(path, mount.from) &&
      mountHolding(this.mounts, join(mount.at, relative(mount.from, path))) === mount;
    if (this.mounts.some(shows)) return stats;
    throw new Error('It leads out of the sandbox');
  }
}
