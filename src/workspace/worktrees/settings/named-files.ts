// Finds the files that a command in git's config refers to, and the files that those refer to in
// turn. Trusting a command means trusting the current contents of these files.
import { lstat, readdir, readFile, realpath, stat } from 'node:fs/promises';
import { basename, dirname, extname, join, relative } from 'node:path';
import type { Settings } from '../../../config/settings.js';
import { HoldfastError, quote } from '../../../protocol/errors.js';
import { findProgram } from '../../../system/find-program.js';
import { hashOf } from '../../../system/hash.js';
import { isWithin } from '../../../system/paths.js';
import { Scope } from '../../scope.js';
import { expandHome } from './config.js';

const MAX_FILES = 256;
const MAX_FILE_BYTES = 1 << 20;
const MAX_COPIED_BYTES = 4 << 20;
const MAX_LOOKUPS = 50_000;

/**
 * System files are skipped: no sandbox can write to them, and a system upgrade should not revoke
 * trust.
 */
const SYSTEM_FILE =
  /^\/(?:usr\/(?!(?:local\/)?src\/)|s?bin\/|lib|etc\/|dev\/|proc\/|nix\/|opt\/homebrew\/)/;

/** The files in a git directory that git itself keeps changing. */
const GIT_INTERNAL =
  /^(?:objects|refs|logs|worktrees|modules|lfs|config|index|packed-refs|shallow|[A-Z_]+)(?:\/|$)/;

/** Matches a path with a script extension, or with no extension. */
const SCRIPT = /\.(?:sh|bash|zsh|py|rb|pl|[cm]?[jt]s|awk|sed|jq|php|lua)$|\/[^./]+$/;

/** Files in which many programs look for a section of their own. */
const SHARED_CONFIGS = ['pyproject.toml', 'setup.cfg', 'package.json'];

/** The field names are a stored format. */
export interface NamedFile {
  /** Relative to the root that `from` names, or absolute if `from` is absent. */
  path: string;
  from?: 'top' | 'commonDir';
  digest: string;
  /**
   * The file's content in base64, if `from` is set. The command runs with this copy, never with the
   * file itself.
   */
  content?: string;
  executable?: boolean;
  /** The word in the command that names this file, if there is one. */
  word?: string;
}

export interface RepositoryRoots {
  top: string;
  commonDir: string;
}

/**
 * Splits shell text into words. Precision is unnecessary, since a word that names no file is
 * ignored.
 */
function wordsOf(text: string): string[] {
  const code = text
    .replace(/^[ \t]*#(?!!).*/gm, '')
    .replace(/(?:>|\btee(?: -a)?|\btouch)[ \t]*(?:"[^"\n]*"|'[^'\n]*'|[^\s;|&)]+)/g, ' ');
  const plain = code.match(/(?:\\ |\$\{HOME\}|[^\s"'`;|&<>(){}=,!])+/g) ?? [];
  const quoted = [/(?<=")[^"\n]+(?=")/g, /(?<=')[^'\n]+(?=')/g].flatMap((q) => code.match(q) ?? []);
  return [...new Set([...plain, ...quoted])].filter((word) => word.length <= 1024);
}

function wordToPath(word: string): string {
  return expandHome(word.replaceAll('\\ ', ' '));
}

/** Returns the path after a variable or a substitution, as in `$dir/lib.sh` or `$(pwd)/lib.sh`. */
function tailOf(word: string): string {
  return wordToPath(word).replace(/^(?:\$\w+)?\//, '');
}

/**
 * Returns the files that Python may load for a module such as `tools.clean` or `.core`, or for a
 * directory.
 */
function pythonFiles(word: string): string[] {
  if (word.includes('/')) return [`${word}/__main__.py`];
  const parts = word.replace(/^\./, '').split('.');
  const packages = parts.map((_, index) => `${parts.slice(0, index + 1).join('/')}/__init__.py`);
  const module = parts.join('/');
  return parts.includes('') ? [] : [`${module}.py`, `${module}/__main__.py`, ...packages];
}

interface FileSnapshot {
  real: string;
  digest: string;
  /** Absent for a large file, whose digest covers its identity instead. */
  content?: Buffer;
  changedAt: number;
  executable: boolean;
  isScript: boolean;
}

class NamedFileSearch {
  readonly found = new Map<string, NamedFile>();
  /** When any of the found files last changed. */
  changedAt = 0;
  readonly #tried = new Set<string>();
  #copiedBytes = 0;

  constructor(
    private readonly roots: RepositoryRoots,
    private readonly settings: Settings,
    /** Set for a hook, which runs in place and also reads files that are not part of its code. */
    private readonly onlyScripts: boolean,
  ) {}

  async addCommand(text: string): Promise<void> {
    const { top, commonDir } = this.roots;
    const [inTop = [], inCommonDir = []] = await Promise.all(
      [top, commonDir].map((directory) => readdir(directory).catch(() => [])),
    );
    for (const word of wordsOf(text)) {
      const path = wordToPath(word);
      const program = findProgram(path, process.env.PATH, '/');
      if (path.startsWith('/')) await this.#addAbsolute(path, word);
      else if (program) await this.addInPlace(program, true);
      await this.#addCopy(join(top, tailOf(word)), path === tailOf(word) ? word : undefined);
      for (const name of pythonFiles(path))
        await (name.startsWith('/') ? this.addInPlace(name, true) : this.#addCopy(join(top, name)));
      if (/git-(?:common-)?dir|GIT_(?:COMMON_)?DIR/.test(text))
        for (const directory of ['', ...inCommonDir])
          await this.#addCopy(join(commonDir, directory, tailOf(word)));
      if (program) await this.#addConfigsOf(basename(program), inTop);
    }
  }

  /**
   * Adds a file that is used in place instead of copied. If it changes, the command is no longer
   * run.
   */
  async addInPlace(path: string, isKnownCode: boolean): Promise<void> {
    if (SYSTEM_FILE.test(path) || !this.#isNew(`in place ${path}`)) return;
    const file = await this.#read(path, '/');
    if (!file || !(isKnownCode || file.isScript)) return;
    this.#add({ path, digest: file.digest }, file.changedAt);
    await this.#addReferencedFiles(file.real, file.content, false);
  }

  async #addAbsolute(path: string, word: string): Promise<void> {
    // An installed package can't be copied, since it needs the files around it.
    const movable =
      !path.includes('/node_modules/') && (await realpath(path).catch(() => '')) === path;
    if (!(movable && (await this.#addCopy(path, word)))) await this.addInPlace(path, true);
  }

  /**
   * Adds the config files that a program reads implicitly, such as `.clang-format` for
   * clang-format.
   */
  async #addConfigsOf(program: string, names: string[]): Promise<void> {
    if (program.length < 4) return;
    const { top } = this.roots;
    for (const name of names) {
      const path = join(top, name);
      const isNamedFor = [`.${program}`, `${program}.`].some((start) => name.startsWith(start));
      const mentions =
        SHARED_CONFIGS.includes(name) && (await this.#read(path, top))?.content?.includes(program);
      if (isNamedFor || mentions) await this.#addCopy(path);
    }
  }

  /** Copies a file if it belongs to the repository. Returns whether it was copied. */
  async #addCopy(path: string, word?: string): Promise<boolean> {
    const { top, commonDir } = this.roots;
    const from = isWithin(path, commonDir) ? 'commonDir' : 'top';
    const inside = relative(this.roots[from], path);
    if (!isWithin(path, from === 'top' ? top : commonDir)) return false;
    if ((from === 'commonDir' && GIT_INTERNAL.test(inside)) || inside === '.git') return false;
    if (!this.#isNew(path)) return this.found.has(`${from} ${inside}`);
    const file = await this.#read(path, this.roots[from]);
    if (!file?.content || (this.onlyScripts && !file.isScript)) return false;
    const { digest, executable, content, changedAt } = file;
    this.#copiedBytes += content.length;
    this.#add(
      { path: inside, from, digest, executable, word, content: content.toString('base64') },
      changedAt,
    );
    await this.#addReferencedFiles(path, content, true);
    return true;
  }

  /** Adds the files that a script refers to. */
  async #addReferencedFiles(
    script: string,
    content: Buffer | undefined,
    copied: boolean,
  ): Promise<void> {
    if (!content || content.includes(0) || SYSTEM_FILE.test(script)) return;
    if (SHARED_CONFIGS.includes(basename(script))) return;
    const extension = extname(script);
    for (const word of wordsOf(content.toString())) {
      const [path, tail] = [wordToPath(word), tailOf(word)];
      if (path.startsWith('/')) await this.addInPlace(path, false);
      await this.#addCopy(join(this.roots.top, tail));
      // An import omits the file's extension.
      for (const name of [
        tail,
        tail + extension,
        ...(extension === '.py' ? pythonFiles(tail) : []),
      ]) {
        const sibling = join(dirname(script), name);
        await (copied ? this.#addCopy(sibling) : this.addInPlace(sibling, false));
      }
    }
  }

  async #read(path: string, within: string): Promise<FileSnapshot | undefined> {
    try {
      if (!(await stat(path)).isFile()) return undefined;
      const linkStats = await lstat(path);
      return await new Scope(within, this.settings).withCheckedFile(path, path, async (file) => {
        const { stablePath, real, stats } = file;
        const small = stats.isFile() && stats.size <= MAX_FILE_BYTES;
        const content = small ? await readFile(stablePath) : undefined;
        const executable = (stats.mode & 0o100n) !== 0n;
        const stamp = SYSTEM_FILE.test(real) ? real : `${real} ${stats.ino} ${stats.ctimeNs}`;
        return {
          real,
          content,
          executable,
          digest: hashOf(content ?? stamp),
          isScript: executable || SCRIPT.test(path) || content?.indexOf('#!') === 0,
          changedAt: Math.max(linkStats.ctimeMs, Number(stats.ctimeMs)),
        };
      });
    } catch {
      // Most words name no file. A file behind a link that leaves the repository is not copied
      // either.
      return undefined;
    }
  }

  #isNew(lookup: string): boolean {
    if (this.#tried.has(lookup)) return false;
    if (this.#tried.add(lookup).size > MAX_LOOKUPS) throw new TooManyFiles();
    return true;
  }

  #add(file: NamedFile, changedAt: number): void {
    this.found.set(`${file.from} ${file.path}`, file);
    this.changedAt = Math.max(this.changedAt, changedAt);
    if (this.found.size > MAX_FILES || this.#copiedBytes > MAX_COPIED_BYTES)
      throw new TooManyFiles(file.path);
  }
}

export class TooManyFiles extends HoldfastError {
  constructor(last?: string) {
    super(
      'unsupported',
      `A command in git's settings refers to more than ${MAX_FILES} files or 4 MiB${last ? `, including ${quote(last)}` : ''}, so it can't be trusted.`,
    );
  }
}

export interface NamedFiles {
  files: NamedFile[];
  changedAt: number;
}

export async function filesOfCommand(
  command: string,
  roots: RepositoryRoots,
  settings: Settings,
): Promise<NamedFiles> {
  const search = new NamedFileSearch(roots, settings, false);
  await search.addCommand(command);
  return { files: [...search.found.values()], changedAt: search.changedAt };
}

export async function filesOfHook(
  hook: string,
  roots: RepositoryRoots,
  settings: Settings,
): Promise<NamedFiles> {
  const search = new NamedFileSearch(roots, settings, true);
  await search.addInPlace(hook, true);
  // Husky's hook runs its namesake in the directory above.
  await search.addInPlace(join(dirname(hook), '..', basename(hook)), true);
  return { files: [...search.found.values()], changedAt: search.changedAt };
}
