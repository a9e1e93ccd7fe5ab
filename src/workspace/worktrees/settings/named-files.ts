// Finds the files that a command in git's config names, and those that these name in turn. Trusting a
// command means trusting them as they are then.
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

/** No sandbox writes here, and an upgrade of the system should not end any trust. */
const SYSTEM_FILE =
  /^\/(?:usr\/(?!(?:local\/)?src\/)|s?bin\/|lib|etc\/|dev\/|proc\/|nix\/|opt\/homebrew\/)/;

/** What git itself keeps changing in a repository's own directory. */
const GIT_INTERNAL =
  /^(?:objects|refs|logs|worktrees|modules|lfs|config|index|packed-refs|shallow|[A-Z_]+)(?:\/|$)/;

/** A name with one of these endings, or with none. */
const SCRIPT = /\.(?:sh|bash|zsh|py|rb|pl|[cm]?[jt]s|awk|sed|jq|php|lua)$|\/[^./]+$/;

/** Files in which many programs look for a section of their own. */
const SHARED_CONFIGS = ['pyproject.toml', 'setup.cfg', 'package.json'];

/** These names are a stored format. */
export interface NamedFile {
  /** From the top of the checkout or from the repository's own directory, or else absolute. */
  path: string;
  from?: 'top' | 'commonDir';
  digest: string;
  /** With `from`: in base64. The command is run with this copy, and never with the file itself. */
  content?: string;
  executable?: boolean;
  /** The word of the command that is its path, if one is. */
  word?: string;
}

export interface RepositoryRoots {
  top: string;
  commonDir: string;
}

/** It need not parse the shell's language: a word that is no file's name is passed over. */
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

/** What follows a variable or a substitution, as in `$dir/lib.sh` or `$(pwd)/lib.sh`. */
function tailOf(word: string): string {
  return wordToPath(word).replace(/^(?:\$\w+)?\//, '');
}

/** What Python loads for a module such as `tools.clean` or `.core`, or for a directory that it is given. */
function pythonFiles(word: string): string[] {
  if (word.includes('/')) return [`${word}/__main__.py`];
  const parts = word.replace(/^\./, '').split('.');
  const packages = parts.map((_, at) => `${parts.slice(0, at + 1).join('/')}/__init__.py`);
  const module = parts.join('/');
  return parts.includes('') ? [] : [`${module}.py`, `${module}/__main__.py`, ...packages];
}

class NamedFileSearch {
  readonly found = new Map<string, NamedFile>();
  /** When the last of them was changed. */
  changedAt = 0;
  readonly #tried = new Set<string>();
  #copiedBytes = 0;

  constructor(
    private readonly places: RepositoryRoots,
    private readonly settings: Settings,
    /** A hook is run where it is, and reads files that are none of its code. */
    private readonly onlyScripts: boolean,
  ) {}

  async addCommand(text: string): Promise<void> {
    const { top, commonDir } = this.places;
    const [inTop = [], inCommonDir = []] = await Promise.all(
      [top, commonDir].map((directory) => readdir(directory).catch(() => [])),
    );
    for (const word of wordsOf(text)) {
      const path = wordToPath(word);
      const program = findProgram(path, process.env.PATH, '/');
      if (path.startsWith('/')) await this.#absolute(path, word);
      else if (program) await this.addInPlace(program, true);
      await this.#copy(join(top, tailOf(word)), path === tailOf(word) ? word : undefined);
      for (const name of pythonFiles(path))
        await (name.startsWith('/') ? this.addInPlace(name, true) : this.#copy(join(top, name)));
      if (/git-(?:common-)?dir|GIT_(?:COMMON_)?DIR/.test(text))
        for (const directory of ['', ...inCommonDir])
          await this.#copy(join(commonDir, directory, tailOf(word)));
      if (program) await this.#configsOf(basename(program), inTop);
    }
  }

  /** A file that is used where it is, so the command is not run once the file has changed. */
  async addInPlace(path: string, surelyCode: boolean): Promise<void> {
    if (SYSTEM_FILE.test(path) || !this.#isNew(`in place ${path}`)) return;
    const file = await this.#read(path, '/');
    if (!file || !(surelyCode || file.isScript)) return;
    this.#add({ path, digest: file.digest }, file.changedAt);
    await this.#follow(file.real, file.content, false);
  }

  async #absolute(path: string, word: string): Promise<void> {
    // An installed package needs the files around it.
    const movable =
      !path.includes('/node_modules/') && (await realpath(path).catch(() => '')) === path;
    if (!(movable && (await this.#copy(path, word)))) await this.addInPlace(path, true);
  }

  /** Those that a program reads unasked, as clang-format does `.clang-format`. */
  async #configsOf(program: string, names: string[]): Promise<void> {
    if (program.length < 4) return;
    const { top } = this.places;
    for (const name of names) {
      const path = join(top, name);
      const isNamedFor = [`.${program}`, `${program}.`].some((start) => name.startsWith(start));
      const mentions =
        SHARED_CONFIGS.includes(name) && (await this.#read(path, top))?.content?.includes(program);
      if (isNamedFor || mentions) await this.#copy(path);
    }
  }

  /** Returns whether the file is the repository's, and has been copied. */
  async #copy(path: string, word?: string): Promise<boolean> {
    const { top, commonDir } = this.places;
    const from = isWithin(path, commonDir) ? 'commonDir' : 'top';
    const inside = relative(this.places[from], path);
    if (!isWithin(path, from === 'top' ? top : commonDir)) return false;
    if ((from === 'commonDir' && GIT_INTERNAL.test(inside)) || inside === '.git') return false;
    if (!this.#isNew(path)) return this.found.has(`${from} ${inside}`);
    const file = await this.#read(path, this.places[from]);
    if (!file?.content || (this.onlyScripts && !file.isScript)) return false;
    const { digest, executable, content, changedAt } = file;
    this.#copiedBytes += content.length;
    this.#add(
      { path: inside, from, digest, executable, word, content: content.toString('base64') },
      changedAt,
    );
    await this.#follow(path, content, true);
    return true;
  }

  async #follow(script: string, content: Buffer | undefined, copied: boolean): Promise<void> {
    if (!content || content.includes(0) || SYSTEM_FILE.test(script)) return;
    if (SHARED_CONFIGS.includes(basename(script))) return;
    const ending = extname(script);
    for (const word of wordsOf(content.toString())) {
      const [path, tail] = [wordToPath(word), tailOf(word)];
      if (path.startsWith('/')) await this.addInPlace(path, false);
      await this.#copy(join(this.places.top, tail));
      // An import leaves out the file's ending.
      for (const name of [tail, tail + ending, ...(ending === '.py' ? pythonFiles(tail) : [])]) {
        const beside = join(dirname(script), name);
        await (copied ? this.#copy(beside) : this.addInPlace(beside, false));
      }
    }
  }

  async #read(
    path: string,
    within: string,
  ): Promise<
    | ({ real: string; digest: string; content?: Buffer; changedAt: number } & Record<
        'executable' | 'isScript',
        boolean
      >)
    | undefined
  > {
    try {
      if (!(await stat(path)).isFile()) return undefined;
      const linked = await lstat(path);
      return await new Scope(within, this.settings).withCheckedFile(path, path, async (file) => {
        const { stablePath: held, real, stats } = file;
        const small = stats.isFile() && stats.size <= MAX_FILE_BYTES;
        const content = small ? await readFile(held) : undefined;
        const executable = (stats.mode & 0o100n) !== 0n;
        const stamp = SYSTEM_FILE.test(real) ? real : `${real} ${stats.ino} ${stats.ctimeNs}`;
        return {
          ...{ real, content, executable, digest: hashOf(content ?? stamp) },
          isScript: executable || SCRIPT.test(path) || content?.indexOf('#!') === 0,
          changedAt: Math.max(linked.ctimeMs, Number(stats.ctimeMs)),
        };
      });
    } catch {
      // Most words name no file. One that leads out of the repository by a link is not copied.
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
      `A command in git's settings names over ${MAX_FILES} files or 4 MiB of them${last ? `, such as ${quote(last)}` : ''}, so it can't be trusted.`,
    );
  }
}

export interface NamedFiles {
  files: NamedFile[];
  changedAt: number;
}

export async function filesOfCommand(
  command: string,
  places: RepositoryRoots,
  settings: Settings,
): Promise<NamedFiles> {
  const search = new NamedFileSearch(places, settings, false);
  await search.addCommand(command);
  return { files: [...search.found.values()], changedAt: search.changedAt };
}

export async function filesOfHook(
  hook: string,
  places: RepositoryRoots,
  settings: Settings,
): Promise<NamedFiles> {
  const search = new NamedFileSearch(places, settings, true);
  await search.addInPlace(hook, true);
  // Husky's hook runs its namesake in the directory above.
  await search.addInPlace(join(dirname(hook), '..', basename(hook)), true);
  return { files: [...search.found.values()], changedAt: search.changedAt };
}
