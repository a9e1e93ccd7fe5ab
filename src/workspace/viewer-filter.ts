// Decides which files of a workspace a viewer does not get: git's own, the ignored and the secret ones.
import { lstatSync, readFileSync, statSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, relative } from 'node:path';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Layout } from '../store/layout.js';
import { newId } from '../system/new-id.js';
import { pathPrefixes, isWithin } from '../system/paths.js';
import { yieldIfBusy } from '../system/time-slices.js';
import { isSecret } from './secret-files.js';
import { pathExists } from './worktrees/checkout.js';
import { queryGit } from './worktrees/git.js';

/** Some file systems ignore case, and macOS's also these invisible characters. */
function normalizeName(path: string): string {
  return path.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, '').toLowerCase();
}

/** Emacs's and Vim's copies of a file, which may be a hidden one. */
const EDITOR_BACKUP = /(?:^|\/)(?:#[^/]*#|\.[^/]*\.sw[a-p]|[^/]*~)$/;

/** A name that is not UTF-8 can't be put to git, so it can't be cleared. */
export function hasHiddenName(path: string): boolean {
  const text = normalizeName(path);
  return (
    isSecret(text) ||
    EDITOR_BACKUP.test(text) ||
    /(?:^|\/)(?:\.git(?:\/|$)|\.env(?:rc|[./_~-]|$))|\ufffd/.test(text)
  );
}

export function hiddenFromViewers(path: string): HoldfastError {
  return new HoldfastError(
    'forbidden',
    `Only an operator may read ${quote(path)}: viewers and approvers get no file that git ignores, no .env file and nothing in .git.`,
  );
}

/** A bare repository, or one that is kept apart from its files, can have any name. */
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

/** Holdfast has git ignore the directory in which it makes workspaces, which says nothing of their files. */
function isManagedWorkspaceParent(directory: string): boolean {
  const rules = `${directory}/.gitignore`;
  return (
    basename(directory) === 'workspaces' &&
    statSync(rules, { throwIfNoEntry: false })?.size === 2 &&
    readFileSync(rules, 'utf8') === '*\n'
  );
}

/** For one call: it remembers what it has found out about directories. */
export class ViewerFilter {
  /** For each directory, the tops whose ignore rules apply in it. Absent if all of it is hidden. */
  readonly #tops = new Map<string, string[] | undefined>();

  /** `root` is the workspace's or the worktree's directory, with no links in it. */
  constructor(
    private readonly user: { owner: string; host: { layout: Layout } },
    private readonly root: string,
  ) {}

  /** The paths are absolute, within the root, and need not exist. */
  async hiddenAmong(paths: string[]): Promise<Set<string>> {
    const hidden = new Set<string>();
    const byTop = new Map<string, string[]>();
    for (const [at, path] of paths.entries()) {
      if (at % 256 === 255) await yieldIfBusy();
      const tops = this.#topsIn(path === this.root ? path : dirname(path));
      if (!tops || hasHiddenName(relative(this.root, path)) || isGitDirectory(path))
        hidden.add(path);
      else
        for (const top of tops.filter((each) => each !== path))
          if (!byTop.get(top)?.push(path)) byTop.set(top, [path]);
    }
    for (const [top, asked] of byTop)
      for (const path of await this.#ignoredAmong(top, asked)) hidden.add(path);
    return hidden;
  }

  /** `path` is the caller's name for `real`. */
  async requireVisible(real: string, path: string): Promise<void> {
    if (hasHiddenName(path) || (await this.hiddenAmong([real])).size > 0)
      throw hiddenFromViewers(path);
  }

  #topsIn(directory: string): string[] | undefined {
    if (!this.#tops.has(directory))
      this.#tops.set(
        directory,
        directory === this.root ? this.#topsOfRoot() : this.#topsBelow(directory),
      );
    return this.#tops.get(directory);
  }

  #topsOfRoot(): string[] | undefined {
    const { root } = this;
    const above = ['/', ...pathPrefixes(root)];
    // A bare repository may hold its worktrees, so what lies above the nearest checkout does not count.
    const top = above.findLast(
      (directory) => isCheckout(directory) || isManagedWorkspaceParent(directory),
    );
    const way = top ? above.filter((directory) => isWithin(directory, top)) : above;
    if (
      way.some(
        (directory) => normalizeName(basename(directory)) === '.git' || isGitDirectory(directory),
      )
    )
      return undefined;
    if (isSecret(`${root}/`) || hasHiddenName(basename(root))) return undefined;
    return [top && isCheckout(top) ? top : root];
  }

  #topsBelow(directory: string): string[] | undefined {
    const outer = isWithin(directory, this.root) ? this.#topsIn(dirname(directory)) : undefined;
    if (!outer || !pathExists(directory)) return outer;
    // git answers nothing about a path through a link.
    if (lstatSync(directory).isSymbolicLink() || isGitDirectory(directory)) return undefined;
    return isCheckout(directory) ? [...outer, directory] : outer;
  }

  /** By the rules alone, so that a file which was added by force stays hidden. */
  async #ignoredAmong(top: string, paths: string[]): Promise<string[]> {
    const { owner, host } = this.user;
    // The "./" keeps a leading colon from being read as a pathspec's magic.
    const byName = new Map(paths.map((path) => [`./${relative(top, path)}`, path]));
    const blank = isCheckout(top) ? undefined : `${host.layout.trash}/${newId('git')}`;
    try {
      if (blank) {
        for (const name of ['objects', 'refs'])
          await mkdir(`${blank}/${name}`, { recursive: true });
        await writeFile(`${blank}/HEAD`, 'ref: refs/heads/none\n');
      }
      const place = [`--git-dir=${blank ?? `${top}/.git`}`, `--work-tree=${top}`];
      const { outcome: status, stdout: output } = await queryGit(
        owner,
        top,
        [...place, 'check-ignore', '--no-index', '-z', '--stdin'],
        {
          input: Buffer.from([...byName.keys()].map((name) => `${name}\0`).join('')),
          env: { GIT_FLUSH: '0' },
        },
      );
      // git can't read the repository, so nothing in it is known to be fit to show.
      if (status !== 0 && status !== 1) return paths;
      return output
        .toString()
        .split('\0')
        .flatMap((name) => byName.get(name) ?? []);
    } finally {
      if (blank) await rm(blank, { recursive: true, force: true });
    }
  }
}
