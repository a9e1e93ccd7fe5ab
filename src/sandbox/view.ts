// Looks at a sandbox's files from outside it, and sees no more than it does.
import { closeSync, fstatSync, lstatSync, openSync, readlinkSync, type BigIntStats } from 'node:fs';
import { lstat, open, readlink } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Mount } from '../store/sandbox-record.js';
import { isWithin, MAX_LINKS, O_PATH } from '../system/paths.js';
import { innermostMount } from './mounts.js';

interface ResolvedFile {
  /** With no links in it. */
  path: string;
  stats: BigIntStats;
}

function describe(fd: number): ResolvedFile {
  return { path: readlinkSync(`/proc/self/fd/${fd}`), stats: fstatSync(fd, { bigint: true }) };
}

/** Both facts are of one file, however the links on the way to it change meanwhile. */
export function resolveFile(path: string): ResolvedFile {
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
    return this.#ifShown(resolveFile(this.hostPathSync(path)));
  }

  /** The name that a file of the sandbox has outside. */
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
      return this.#ifShown(describe(file.fd));
    } finally {
      await file.close();
    }
  }

  /** Whether an open file is one that the sandbox sees. */
  isVisible(fd: number): boolean {
    return this.#shows(describe(fd).path);
  }

  exists(path: string): boolean {
    try {
      return Boolean(this.statSync(path));
    } catch {
      return false;
    }
  }

  /** Follows links as the sandbox would. It yields each name outside, and is told its target if it is a link. */
  *#walk(path: string): Generator<string, string, string | undefined> {
    let at = '/';
    let links = 0;
    for (let names = path.split('/'), name; (name = names.shift()) !== undefined;) {
      const next = join(at, name);
      const mount = innermostMount(this.mounts, next);
      const leadsToMount = this.mounts.some((each) => each.at !== next && isWithin(each.at, next));
      const target =
        mount?.kind === 'link' ? mount.from : leadsToMount ? undefined : yield this.#outside(next);
      if (target === undefined) at = next;
      else if (++links > MAX_LINKS) throw new Error('It is a loop of links');
      else [at, names] = [target.startsWith('/') ? '/' : at, [...target.split('/'), ...names]];
    }
    return this.#outside(at);
  }

  #outside(path: string): string {
    const mount = innermostMount(this.mounts, path);
    if (!mount || mount.kind === 'hidden') throw new Error('It is not in the sandbox');
    return join(mount.from, relative(mount.at, path));
  }

  /** A link may have been swapped in since the walk. */
  #ifShown({ path, stats }: ResolvedFile): BigIntStats {
    if (this.#shows(path)) return stats;
    throw new Error('It leads out of the sandbox');
  }

  #shows(path: string): boolean {
    return this.mounts.some(
      (mount) =>
        (mount.kind === 'read' || mount.kind === 'write') &&
        isWithin(path, mount.from) &&
        innermostMount(this.mounts, join(mount.at, relative(mount.from, path))) === mount,
    );
  }
}
