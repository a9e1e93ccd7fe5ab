// Runs git safely on a repository whose settings an agent may have written: with no hooks, no file
// monitor and no network, unless the settings are trusted. If sandboxing is mandatory, git runs in
// a sandbox too.
import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { HoldfastError } from '../../protocol/errors.js';
import { chooseProfile, SessionSandbox } from '../../sandbox/session-sandbox.js';
import { newId } from '../../system/new-id.js';
import type { HelperResult } from '../../system/tethered.js';
import { ownerRoots } from '../../config/session-roots.js';
import type { OwnerContext } from '../host.js';
import {
  environment,
  gitProgram,
  LONG_TIMEOUT_MS,
  OFFLINE,
  run,
  type RunOptions,
} from './git-process.js';

/**
 * A trusted filter, hook or download inherits the caller's environment, except what would redirect
 * git.
 */
const INHERITED_ENV =
  /^(?!GIT_|HOLDFAST_)|^GIT_(?:SSH|SSH_COMMAND|SSL_\w+|ASKPASS|LFS_SKIP_SMUDGE)$/;

export type GitContext = OwnerContext<'settings' | 'layout' | 'disk'>;

/** A git command failed. The message includes the end of git's stderr. */
export class GitFailed extends HoldfastError {
  readonly stderr: string;

  constructor(
    private readonly result: HelperResult,
    summary = '',
  ) {
    super('unsupported', `${summary} git failed: ${GitFailed.causeOf(result)}`.trimStart());
    this.stderr = result.stderr;
  }

  static causeOf({ outcome, stderr }: HelperResult): string {
    const causes: Record<string, string> = {
      timeout: 'it timed out',
      overflow: 'it printed over 32 MiB',
    };
    const message = stderr
      .split('\n')
      .filter(Boolean)
      .slice(-8)
      .join(' ')
      .replace(/^fatal: /, '');
    return causes[outcome] ?? (message || `exit code ${outcome}`);
  }

  withCause(summary: string): GitFailed {
    return new GitFailed(this.result, summary);
  }
}

/**
 * Replaces git's message for viewers, since that may quote a setting such as a URL with a password.
 */
export const FAILED_FOR_VIEWERS = 'git failed. Only an operator can see the details.';

export function filterEnv(
  env: NodeJS.ProcessEnv,
  wanted: (name: string) => boolean,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value !== undefined && wanted(name) ? [[name, value]] : [],
    ),
  );
}

export interface GitLocation {
  commonDir: string;
  gitDir: string;
  /** A worktree's directory, for the commands that need its files. */
  files?: string;
  /** The sandbox profile to run in, if none is mandatory. */
  profile?: string;
  /** For filters, hooks and downloads, which may need the caller's programs, keys or proxy. */
  callerEnv?: Record<string, string>;
  /** A directory of Holdfast's own that git may write to. A sandbox sees it at another path. */
  store?: string;
  /** In a sandbox: a further directory to mount, and paths that must not change. */
  also?: string;
  readOnly?: string[];
}

const STORE_IN_SANDBOX = '/holdfast-store';

/** Joins paths that have one character per byte, as git's `-z` options read them. */
export function nulTerminated(items: Iterable<string>): Buffer {
  return Buffer.from([...items].map((item) => `${item}\0`).join(''), 'latin1');
}

export class Git {
  private constructor(
    private readonly owner: string,
    readonly location: GitLocation,
    /**
     * A temporary directory for this `Git.use`. Its two paths differ when git runs in a sandbox.
     */
    readonly scratch: { pathForGit: string; pathOnHost: string },
    private readonly sandbox?: SessionSandbox,
    private readonly env: Record<string, string> = {},
    private readonly online = false,
  ) {}

  /** Runs `work` with a git for `location`. Its temporary directory is removed afterwards. */
  static async use<T>(
    { host, owner }: GitContext,
    location: GitLocation,
    work: (git: Git) => Promise<T>,
  ): Promise<T> {
    const { settings, layout, disk } = host;
    const directory = `${layout.trash}/${newId('git')}`;
    const profile = chooseProfile(location.profile, settings);
    const roots = ownerRoots(owner, settings['sessions.roots']);
    const { files, store, readOnly } = location;
    const also = [files, location.also].filter((each) => each !== undefined);
    disk.writeUsingReserve(() => mkdirSync(directory, { mode: 0o700 }));
    try {
      const sandbox = profile
        ? SessionSandbox.plan(
            profile,
            { directory, cwd: location.commonDir, also, readOnly, roots },
            settings,
          )
        : undefined;
      sandbox?.createFiles();
      if (store) sandbox?.record.mounts.push({ at: STORE_IN_SANDBOX, from: store, kind: 'write' });
      const scratch = sandbox
        ? { pathForGit: '/tmp', pathOnHost: `${directory}/sandbox/tmp` }
        : { pathForGit: directory, pathOnHost: directory };
      return await work(new Git(owner, location, scratch, sandbox));
    } finally {
      await rm(directory, { recursive: true, force: true });
    }
  }

  /** The path of `location.store`, as git sees it. */
  get store(): string {
    return this.sandbox ? STORE_IN_SANDBOX : (this.location.store ?? '');
  }

  /**
   * Returns a modified copy. Set `online`, which allows network access, only if the settings are
   * trusted.
   */
  with(
    changes: Partial<Pick<GitLocation, 'gitDir' | 'callerEnv'>> & {
      env?: Record<string, string>;
      online?: boolean;
    },
  ): Git {
    const { owner, location, scratch, sandbox } = this;
    const {
      gitDir = location.gitDir,
      callerEnv = location.callerEnv,
      env,
      online = this.online,
    } = changes;
    return new Git(
      owner,
      { ...location, gitDir, callerEnv },
      scratch,
      sandbox,
      { ...this.env, ...env },
      online,
    );
  }

  runProgram(file: string, args: string[], options: RunOptions = {}): Promise<HelperResult> {
    const { files, commonDir } = this.location;
    const helper = {
      file,
      args,
      env: { ...this.#environment(), ...this.env, ...options.env },
      cwd: files ?? commonDir,
    };
    return run(this.owner, this.sandbox?.wrap(helper) ?? helper, options);
  }

  /** Runs a shell script where git would run. Throws `GitFailed` if it fails. */
  async script(source: string, args: string[] = [], options?: RunOptions): Promise<void> {
    const result = await this.runProgram('/bin/sh', ['-ec', source, 'sh', ...args], options);
    if (result.outcome !== 0) throw new GitFailed(result);
  }

  /**
   * Runs a trusted hook in the worktree. Outside a sandbox it gets the caller's environment, as it
   * would from git.
   */
  runHook(file: string, args: string[]): Promise<HelperResult> {
    // Like git, use a shell so that a script without `#!` runs, and send the hook's stdout to
    // stderr.
    return this.with({ online: true }).runProgram(
      '/bin/sh',
      ['-c', '"$@" >&2', 'hook', file, ...args],
      {
        timeoutMs: LONG_TIMEOUT_MS,
      },
    );
  }

  #environment(): Record<string, string> {
    const { online, sandbox, location } = this;
    if (!online) return { ...environment(), ...OFFLINE };
    if (!sandbox)
      return environment(
        filterEnv({ ...process.env, ...location.callerEnv }, (name) => INHERITED_ENV.test(name)),
      );
    const sandboxEnv = environment({ LANG: 'C.UTF-8' });
    return sandbox.record.network
      ? sandboxEnv
      : { ...sandboxEnv, GIT_LFS_SKIP_DOWNLOAD_ERRORS: '1' };
  }

  run(args: string[], options?: RunOptions): Promise<HelperResult> {
    const { gitDir, files = this.location.commonDir } = this.location;
    // Pass the git directory explicitly, since the worktree's `.git` file could point to any
    // repository.
    return this.runProgram(
      gitProgram(),
      [`--git-dir=${gitDir}`, `--work-tree=${files}`, '--literal-pathspecs', ...args],
      options,
    );
  }

  /** Returns stdout without its final newline. Throws `GitFailed` if git fails. */
  async text(
    args: string[],
    options?: RunOptions,
    encoding: BufferEncoding = 'utf8',
  ): Promise<string> {
    const result = await this.run(args, options);
    if (result.outcome !== 0) throw new GitFailed(result);
    return result.stdout.toString(encoding).replace(/\n$/, '');
  }

  /**
   * Returns the NUL-terminated fields of stdout. They have one character per byte, since file names
   * need not be UTF-8. `decodeGitText` converts one for display.
   */
  async fields(args: string[], options?: RunOptions): Promise<string[]> {
    return (await this.text(args, options, 'latin1')).split('\0').slice(0, -1);
  }

  /** For a command that answers by its exit code, with 1 for no. */
  async test(args: string[]): Promise<boolean> {
    const result = await this.run(args);
    if (result.outcome !== 0 && result.outcome !== 1) throw new GitFailed(result);
    return result.outcome === 0;
  }

  /** A commit is its own ancestor. */
  isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return this.test(['merge-base', '--is-ancestor', ancestor, commit]);
  }

  /** Returns `undefined` if the commits are unrelated, or one does not exist. */
  async mergeBase(one: string, other: string): Promise<string | undefined> {
    const { outcome, stdout } = await this.run(['merge-base', '--end-of-options', one, other]);
    return outcome === 0 ? stdout.toString().trim() : undefined;
  }

  /** Returns `undefined` if HEAD is detached. */
  async currentBranch(): Promise<string | undefined> {
    return (await this.text(['branch', '--show-current'])) || undefined;
  }

  /** Returns the id of the commit that a name refers to, or `undefined` if there is none. */
  async resolveCommit(name: string): Promise<string | undefined> {
    // Resolve unusual names in two steps, since a suffix would change the meaning of one like
    // `:/fix`.
    const verify = (revision: string): Promise<HelperResult> =>
      this.run(['rev-parse', '--verify', '--quiet', '--end-of-options', revision]);
    let found = name;
    for (const suffix of /^[\w./-]+$/.test(name) ? ['^{commit}'] : ['', '^{commit}']) {
      const result = await verify(found + suffix);
      if (typeof result.outcome === 'string') throw new GitFailed(result);
      found = result.stdout.toString().trim();
      if (result.outcome !== 0 || !/^[0-9a-f]{40,64}$/.test(found)) return undefined;
    }
    return found;
  }
}
