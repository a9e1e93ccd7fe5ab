// A directory that paths can't leave. What counts is where a file is once it is open, so a link that is
// swapped in between a check and its use leads nowhere.
import { constants, type BigIntStats } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { posix } from 'node:path';
import { secretFiles } from '../config/secret-files.js';
import type { Settings } from '../config/settings.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { hashOf } from '../system/hash.js';
import { pathOfDescriptor, isWithin, O_PATH, realPath } from '../system/paths.js';
import type { ViewerFilter } from './viewer-filter.js';

const OPEN_FLAGS =
  process.platform === 'linux' ? O_PATH : constants.O_RDONLY | constants.O_NONBLOCK;

export interface OpenFile {
  /** A name that stays this file's. */
  stablePath: string;
  /** With no links in it. */
  real: string;
  stats: BigIntStats;
}

function outsideError(path: string, how: string): HoldfastError {
  return new HoldfastError('path_outside_workspace', `${quote(path)} ${how}.`);
}

/** Gives it in its shortest form, which is `.` for the directory itself. */
export function checkRelative(path: string): string {
  if (path.startsWith('/')) throw outsideError(path, 'is absolute. Give a path from the directory');
  if (path.split('/').includes('..')) throw outsideError(path, 'has ".." in it');
  return posix.normalize(path).replace(/\/$/, '');
}

/** The protocol's error for one of the system's about a caller's path. */
export function fileError(error: unknown, path: string): unknown {
  const code = codeOf(error) ?? '';
  if (code === 'ENOENT') return new HoldfastError('not_found', `There is no ${quote(path)}.`);
  if (['EACCES', 'EPERM', 'EROFS'].includes(code))
    return new HoldfastError('forbidden', `The system refuses ${quote(path)} (${code}).`);
  const problems: Record<string, string> = {
    ENOTDIR: 'has a file where a directory should be',
    EISDIR: 'is a directory',
    ELOOP: 'is a loop of links',
    ENAMETOOLONG: 'is too long for the system',
  };
  return problems[code]
    ? new HoldfastError('invalid_request', `${quote(path)} ${problems[code]}.`)
    : error;
}

export class Scope {
  readonly hidden: string[];

  /** `root` had no links in it when it was checked. */
  constructor(
    readonly root: string,
    private readonly settings: Settings,
    /** For a viewer. */
    readonly filter?: ViewerFilter,
  ) {
    this.hidden = secretFiles(settings).map(realPath);
  }

  withFilter(filter: ViewerFilter): Scope {
    return new Scope(this.root, this.settings, filter);
  }

  /** Where the path leads now, whether or not there is a file. */
  resolve(path: string): string {
    return this.#check(realPath(posix.join(this.root, checkRelative(path))), path);
  }

  async withFile<T>(path: string, work: (file: OpenFile) => Promise<T> | T): Promise<T> {
    const name = this.resolve(path);
    // First, so that the answer does not tell whether a hidden file exists.
    await this.filter?.requireVisible(name, path);
    return this.withCheckedFile(name, path, async (file) => {
      if (file.real !== name) await this.filter?.requireVisible(file.real, path);
      return work(file);
    });
  }

  /** `name` is the system's, and `path` the caller's. */
  async withCheckedFile<T>(
    name: string,
    path: string,
    work: (file: OpenFile) => Promise<T> | T,
  ): Promise<T> {
    try {
      const file = await open(name, OPEN_FLAGS);
      try {
        const held = pathOfDescriptor(file.fd, name);
        const real = this.#check(await realpath(held), path);
        return await work({ stablePath: held, real, stats: await file.stat({ bigint: true }) });
      } finally {
        await file.close();
      }
    } catch (error) {
      throw fileError(error, path);
    }
  }

  withDirectory<T>(path: string, work: (directory: OpenFile) => Promise<T> | T): Promise<T> {
    return this.withFile(path, (directory) => {
      if (directory.stats.isDirectory()) return work(directory);
      throw new HoldfastError('invalid_request', `${quote(path)} is not a directory.`);
    });
  }

  subdirectory(path = '.'): Promise<Scope> {
    return this.withDirectory(path, ({ real }) => new Scope(real, this.settings, this.filter));
  }

  /** It changes when another directory takes the place of this one. */
  revision(): Promise<string> {
    return this.withCheckedFile(this.resolve('.'), '.', ({ real, stats }) =>
      hashOf(`${real} ${stats.ino} ${stats.birthtimeNs}`),
    );
  }

  #check(real: string, path: string): string {
    if (!isWithin(real, this.root)) throw outsideError(path, 'leads out by a link');
    if (!this.hidden.some((each) => isWithin(real, each))) return real;
    throw new HoldfastError('forbidden', `${quote(path)} is Holdfast's own.`);
  }
}
