// Inspects a sandbox's files from the host, seeing only what the sandbox itself can see.
import { closeSync, fstatSync, lstatSync, openSync, readlinkSync, type BigIntStats } from 'node:fs';
import { lstat, open, readlink } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Mount } from '../store/sandbox-record.js';
import { isWithin, MAX_LINKS, O_PATH } from '../system/paths.js';
import { innermostMount } from './mounts.js';

interface ResolvedFile {
  /** The path with symlinks resolved. */
  path: string;
  stats: BigIntStats;
}

function describe(fd: number): ResolvedFile {
  return { path: readlinkSync(`/proc/self/fd/${fd}`), stats: fstatSync(fd, { bigint: true }) };
}

/** Reads the path and the stats from one descriptor, so a symlink race can't make them disagree. */
export function resolveFile(path: string): ResolvedFile {
  const fd = openSync(path, O_PATH);
  try {
    return describe(fd);
  } finally {
    closeSync(fd);
  }
}

/** The methods that take a path throw if the sandbox would not find it. */
export class SandboxView {
  constructor(private readonly mounts: Mount[]) {}

  statSync(path: string): BigIntStats {
    return this.#requireVisible(resolveFile(this.hostPathSync(path)));
  }

  /** Translates a path in the sandbox to its host path. */
  hostPathSync(path: string): string {
    const walk = this.#walk(path);
    for (let step = walk.next(); ;) {
      if (step.done) return step.value;
      step = walk.next(
        lstatSync(step.value).isSymbolicLink() ? readlinkSync(step.value) : undefined,
      );
    }
  }

  async stat(path: string): Promise<BigIntStats> {
    const walk = this.#walk(path);
    let step = walk.next();
    while (!step.done) {
      const isLink = (await lstat(step.value)).isSymbolicLink();
      step = walk.next(isLink ? await readlink(step.value) : undefined);
    }
    const file = await open(step.value, O_PATH);
    try {
      return this.#requireVisible(describe(file.fd));
    } finally {
      await file.close();
    }
  }

  /** Whether an open file is one that the sandbox sees. */
  isVisible(fd: number): boolean {
    return this.#isPathVisible(describe(fd).path);
  }

  exists(path: string): boolean {
    try {
      return Boolean(this.statSync(path));
    } catch {
      // The path is missing, or not visible in the sandbox.
      return false;
    }
  }

  /**
   * Resolves a path as the sandbox would. It yields each component's host path, and the caller
   * sends back the target if that is a symlink. So the sync and async methods share one algorithm.
   */
  *#walk(path: string): Generator<string, string, string | undefined> {
    let at = '/';
    let links = 0;
    for (let names = path.split('/'), name; (name = names.shift()) !== undefined;) {
      const next = join(at, name);
      const mount = innermostMount(this.mounts, next);
      const leadsToMount = this.mounts.some((each) => each.at !== next && isWithin(each.at, next));
      const target =
        mount?.kind === 'link' ? mount.from : leadsToMount ? undefined : yield this.#hostPath(next);
      if (target === undefined) at = next;
      else if (++links > MAX_LINKS) throw new Error('The path has too many levels of symlinks');
      else [at, names] = [target.startsWith('/') ? '/' : at, [...target.split('/'), ...names]];
    }
    return this.#hostPath(at);
  }

  #hostPath(path: string): string {
    const mount = innermostMount(this.mounts, path);
    if (!mount || mount.kind === 'hidden') throw new Error('The path is not in the sandbox');
    return join(mount.from, relative(mount.at, path));
  }

  /** A symlink may have been swapped in since the walk. */
  #requireVisible({ path, stats }: ResolvedFile): BigIntStats {
    if (this.#isPathVisible(path)) return stats;
    throw new Error('The path leads out of the sandbox');
  }

  #isPathVisible(path: string): boolean {
    return this.mounts.some(
      (mount) =>
        (mount.kind === 'read' || mount.kind === 'write') &&
        isWithin(path, mount.from) &&
        innermostMount(this.mounts, join(mount.at, relative(mount.from, path))) === mount,
    );
  }
}
