// Confines file access to a directory. Paths are checked after the file is opened, so swapping in a
// symbolic link between a check and its use cannot escape.
import { constants, type BigIntStats } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { posix } from 'node:path';
import { secretFiles } from '../config/secret-files.js';
import type { Settings } from '../config/settings.js';
import { because } from '../protocol/error-causes.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { hashOf } from '../system/hash.js';
import { pathOfDescriptor, isWithin, O_PATH, realPath } from '../system/paths.js';
import type { ViewerFilter } from './viewer-filter.js';

/** Opens any kind of file without reading it, and without blocking on a FIFO. */
const OPEN_FLAGS =
  process.platform === 'linux' ? O_PATH : constants.O_RDONLY | constants.O_NONBLOCK;

export interface OpenFile {
  /** A path that keeps referring to the open file, even if it is moved or replaced. */
  stablePath: string;
  /** The file's path, with symbolic links resolved. */
  real: string;
  stats: BigIntStats;
}

function outsideError(path: string, problem: string): HoldfastError {
  return new HoldfastError('path_outside_workspace', `${quote(path)} ${problem}.`);
}

/** Validates and normalizes a relative path. The directory itself is `.`. */
export function checkRelative(path: string): string {
  if (path.startsWith('/'))
    throw outsideError(path, 'is absolute. Use a path relative to the directory');
  if (path.split('/').includes('..')) throw outsideError(path, 'must not contain ".."');
  return posix.normalize(path).replace(/\/$/, '');
}

/**
 * Converts a system error about a caller's path to a protocol error. Other errors are returned
 * unchanged.
 */
export function fileError(error: unknown, path: string): unknown {
  const code = codeOf(error) ?? '';
  if (code === 'ENOENT')
    return new HoldfastError(
      'not_found',
      `There is no ${quote(path)}.`,
      because('no_such_path', { path }),
    );
  if (['EACCES', 'EPERM', 'EROFS'].includes(code))
    return new HoldfastError(
      'forbidden',
      `Access to ${quote(path)} is denied (${code}).`,
      because('access_denied', { path }),
    );
  const problems: Record<string, string> = {
    ENOTDIR: 'has a file where a directory should be',
    EISDIR: 'is a directory',
    ELOOP: 'is a loop of symbolic links',
    ENAMETOOLONG: 'is too long for the system',
  };
  return problems[code]
    ? new HoldfastError('invalid_request', `${quote(path)} ${problems[code]}.`)
    : error;
}

export class Scope {
  /** Holdfast's own secret files, which no scope may access. */
  readonly hidden: string[];

  /** `root` must already have its symbolic links resolved. */
  constructor(
    readonly root: string,
    private readonly settings: Settings,
    /** Set for a viewer, who may not see every file. */
    readonly filter?: ViewerFilter,
  ) {
    this.hidden = secretFiles(settings).map(realPath);
  }

  withFilter(filter: ViewerFilter): Scope {
    return new Scope(this.root, this.settings, filter);
  }

  /** Returns the real path that `path` currently leads to, whether or not the file exists. */
  resolve(path: string): string {
    return this.#check(realPath(posix.join(this.root, checkRelative(path))), path);
  }

  /** Opens a path that is relative to the root, for the duration of `work`. */
  async withFile<T>(path: string, work: (file: OpenFile) => Promise<T> | T): Promise<T> {
    const absolute = this.resolve(path);
    // Filter before opening, so that the error does not reveal whether a hidden file exists.
    await this.filter?.requireVisible(absolute, path);
    return this.withCheckedFile(absolute, path, async (file) => {
      if (file.real !== absolute) await this.filter?.requireVisible(file.real, path);
      return work(file);
    });
  }

  /**
   * Opens `absolute`, and checks that the open file is inside the scope. `path` names it in errors.
   */
  async withCheckedFile<T>(
    absolute: string,
    path: string,
    work: (file: OpenFile) => Promise<T> | T,
  ): Promise<T> {
    try {
      const file = await open(absolute, OPEN_FLAGS);
      try {
        const stablePath = pathOfDescriptor(file.fd, absolute);
        const real = this.#check(await realpath(stablePath), path);
        return await work({ stablePath, real, stats: await file.stat({ bigint: true }) });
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
      throw new HoldfastError(
        'invalid_request',
        `${quote(path)} is not a directory.`,
        because('not_a_directory', { path }),
      );
    });
  }

  subdirectory(path = '.'): Promise<Scope> {
    return this.withDirectory(path, ({ real }) => new Scope(real, this.settings, this.filter));
  }

  /** Identifies the root directory. The value changes if another directory replaces it. */
  revision(): Promise<string> {
    return this.withCheckedFile(this.resolve('.'), '.', ({ real, stats }) =>
      hashOf(`${real} ${stats.ino} ${stats.birthtimeNs}`),
    );
  }

  #check(real: string, path: string): string {
    if (!isWithin(real, this.root))
      throw outsideError(path, 'leads outside the directory through a symbolic link');
    if (!this.hidden.some((each) => isWithin(real, each))) return real;
    throw new HoldfastError('forbidden', `${quote(path)} is one of Holdfast's own files.`);
  }
}
