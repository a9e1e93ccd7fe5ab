// Decides which of a workspace's files are hidden from viewers: git's internal files, ignored files
// and secrets.
import { lstatSync, readFileSync, statSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, relative } from 'node:path';
import { HoldfastError, quote } from '../protocol/errors.js';
import { newId } from '../system/new-id.js';
import { pathPrefixes, isWithin } from '../system/paths.js';
import { yieldIfBusy } from '../system/time-slices.js';
import { isSecret } from './secret-files.js';
import { pathExists } from './path-exists.js';
import { queryGit } from './worktrees/git-process.js';
import type { OwnerContext } from './host.js';

/** Some file systems ignore case, and macOS also ignores these invisible characters. */
function normalizeName(path: string): string {
  return path.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, '').toLowerCase();
}

/** Emacs and Vim backup files, which may be copies of a hidden file. */
const EDITOR_BACKUP = /(?:^|\/)(?:#[^/]*#|\.[^/]*\.sw[a-p]|[^/]*~)$/;

/** A name that is not UTF-8 is hidden too, since it can't be checked against git's ignore rules. */
function hasHiddenName(path: string): boolean {
  const text = normalizeName(path);
  return (
    isSecret(text) ||
    EDITOR_BACKUP.test(text) ||
    /(?:^|\/)(?:\.git(?:\/|$)|\.env(?:rc|[./_~-]|$))|\ufffd/.test(text)
  );
}

function hiddenFromViewers(path: string): HoldfastError {
  return new HoldfastError(
    'forbidden',
    `Only an operator may read ${quote(path)}. Viewers and approvers can't read files that git ignores, .env files or anything in .git.`,
  );
}

/** Checks the contents, since a bare repository or a separate git directory can have any name. */
function isGitDirectory(directory: string): boolean {
  const has = (name: string): boolean => pathExists(`${directory}/${name}`);
  return has('HEAD') && (has('commondir') || (has('objects') && has('refs')));
}

function isCheckout(directory: string): boolean {
  const marker = `${directory}/.git`;
  if (!pathExists(marker)) return false;
  const stats = statSync(marker, { throwIfNoEntry: false });
  if (!stats?.isFile()) return isGitDirectory(marker);
  return stats.size < 8192 && readFileSync(marker, 'utf8').startsWith('gitdir: ');
}

/**
 * Holdfast puts an ignore-everything rule in the directory where it creates workspaces. That rule
 * must not hide their files.
 */
function isManagedWorkspaceParent(directory: string): boolean {
  const rules = `${directory}/.gitignore`;
  return (
    basename(directory) === 'workspaces' &&
    statSync(rules, { throwIfNoEntry: false })?.size === 2 &&
    readFileSync(rules, 'utf8') === '*\n'
  );
}

/** Create one filter per call, since it caches what it learns about directories. */
export class ViewerFilter {
  /**
   * For each directory, the checkouts whose ignore rules apply in it, or `undefined` if it is
   * entirely hidden.
   */
  readonly #ignoreRoots = new Map<string, string[] | undefined>();

  /** `root` is the workspace's or worktree's directory, with symbolic links resolved. */
  constructor(
    private readonly context: OwnerContext<'layout'>,
    private readonly root: string,
  ) {}

  /**
   * Returns the hidden paths. The paths must be absolute and inside the root, and need not exist.
   */
  async hiddenAmong(paths: string[]): Promise<Set<string>> {
    const hidden = new Set<string>();
    const byIgnoreRoot = new Map<string, string[]>();
    for (const [index, path] of paths.entries()) {
      if (index % 256 === 255) await yieldIfBusy();
      const ignoreRoots = this.#ignoreRootsOf(path === this.root ? path : dirname(path));
      if (!ignoreRoots || hasHiddenName(relative(this.root, path)) || isGitDirectory(path))
        hidden.add(path);
      else
        for (const top of ignoreRoots.filter((each) => each !== path))
          if (!byIgnoreRoot.get(top)?.push(path)) byIgnoreRoot.set(top, [path]);
    }
    for (const [top, candidates] of byIgnoreRoot)
      for (const path of await this.#ignoredAmong(top, candidates)) hidden.add(path);
    return hidden;
  }

  /** Throws if `real` is hidden. `path` is the name that the caller used for it. */
  async requireVisible(real: string, path: string): Promise<void> {
    if (hasHiddenName(path) || (await this.hiddenAmong([real])).size > 0)
      throw hiddenFromViewers(path);
  }

  #ignoreRootsOf(directory: string): string[] | undefined {
    if (!this.#ignoreRoots.has(directory))
      this.#ignoreRoots.set(
        directory,
        directory === this.root
          ? this.#findIgnoreRootsOfRoot()
          : this.#findIgnoreRootsBelow(directory),
      );
    return this.#ignoreRoots.get(directory);
  }

  #findIgnoreRootsOfRoot(): string[] | undefined {
    const { root } = this;
    const ancestors = ['/', ...pathPrefixes(root)];
    // A bare repository may contain its worktrees, so ignore everything above the nearest checkout.
    const top = ancestors.findLast(
      (directory) => isCheckout(directory) || isManagedWorkspaceParent(directory),
    );
    const insideCheckout = top
      ? ancestors.filter((directory) => isWithin(directory, top))
      : ancestors;
    if (
      insideCheckout.some(
        (directory) => normalizeName(basename(directory)) === '.git' || isGitDirectory(directory),
      )
    )
      return undefined;
    if (isSecret(`${root}/`) || hasHiddenName(basename(root))) return undefined;
    return [top && isCheckout(top) ? top : root];
  }

  #findIgnoreRootsBelow(directory: string): string[] | undefined {
    const outer = isWithin(directory, this.root)
      ? this.#ignoreRootsOf(dirname(directory))
      : undefined;
    if (!outer || !pathExists(directory)) return outer;
    // git can't check a path that goes through a symbolic link.
    if (lstatSync(directory).isSymbolicLink() || isGitDirectory(directory)) return undefined;
    return isCheckout(directory) ? [...outer, directory] : outer;
  }

  /** Uses the ignore rules only, and not the index, so that a force-added file stays hidden. */
  async #ignoredAmong(top: string, paths: string[]): Promise<string[]> {
    const { owner, host } = this.context;
    // The "./" prevents a leading colon from being parsed as pathspec magic.
    const byName = new Map(paths.map((path) => [`./${relative(top, path)}`, path]));
    const emptyGitDir = isCheckout(top) ? undefined : `${host.layout.trash}/${newId('git')}`;
    try {
      if (emptyGitDir) {
        for (const name of ['objects', 'refs'])
          await mkdir(`${emptyGitDir}/${name}`, { recursive: true });
        await writeFile(`${emptyGitDir}/HEAD`, 'ref: refs/heads/none\n');
      }
      const locationArgs = [`--git-dir=${emptyGitDir ?? `${top}/.git`}`, `--work-tree=${top}`];
      const { outcome, stdout } = await queryGit(
        owner,
        top,
        [...locationArgs, 'check-ignore', '--no-index', '-z', '--stdin'],
        {
          input: Buffer.from([...byName.keys()].map((name) => `${name}\0`).join('')),
          env: { GIT_FLUSH: '0' },
        },
      );
      // git can't read the repository, so treat everything as hidden.
      if (outcome !== 0 && outcome !== 1) return paths;
      return stdout
        .toString()
        .split('\0')
        .flatMap((name) => byName.get(name) ?? []);
    } finally {
      if (emptyGitDir) await rm(emptyGitDir, { recursive: true, force: true });
    }
  }
}
