// Runs git on a repository whose settings an agent may have written: with no hooks, no file monitor and
// no network, unless it is given trusted settings. With a mandatory sandbox, git runs in one too.
import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import pLimit from 'p-limit';
import { HoldfastError } from '../../protocol/errors.js';
import { chooseProfile, SessionSandbox } from '../../sandbox/session-sandbox.js';
import { findProgram, SYSTEM_PATH } from '../../system/find-program.js';
import { keyedLimit } from '../../system/keyed-limit.js';
import { newId } from '../../system/new-id.js';
import { runTethered, type HelperCommand, type HelperResult } from '../../system/tethered.js';
import { ownerRoots } from '../../config/session-roots.js';
import type { WorkspaceHost } from '../host.js';

const MAX_OUTPUT_BYTES = 32 << 20;
const DEFAULT_TIMEOUT_MS = 60_000;

/** For what writes or removes a whole tree. */
export const LONG_TIMEOUT_MS = 600_000;

/** So many runs of a node's at once, and of one owner's. */
const nodeLimit = pLimit(16);
const ownerLimit = keyedLimit(4);

const SAFE_CONFIG = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.splitIndex': 'false',
  'core.quotePath': 'false',
  'core.safecrlf': 'false',
  'diff.autoRefreshIndex': 'true',
  // A fetch would tidy up after itself, and the private config's directory does not know all that is in use.
  'gc.auto': '0',
  'maintenance.auto': 'false',
};

/** A trusted filter, hook or download gets its caller's environment, less what would point git elsewhere. */
const INHERITED_ENV =
  /^(?!GIT_|HOLDFAST_)|^GIT_(?:SSH|SSH_COMMAND|SSL_\w+|ASKPASS|LFS_SKIP_SMUDGE)$/;

export interface GitContext {
  host: WorkspaceHost;
  owner: string;
}

interface RunOptions {
  env?: Record<string, string>;
  input?: Uint8Array;
  timeoutMs?: number;
}

/** git refused, and its own words say why. */
export class GitFailed extends HoldfastError {
  readonly stderr: string;

  constructor(
    private readonly ran: HelperResult,
    summary = '',
  ) {
    super('unsupported', `${summary} git failed: ${GitFailed.causeOf(ran)}`.trimStart());
    this.stderr = ran.stderr;
  }

  static causeOf({ outcome: status, stderr: errors }: HelperResult): string {
    const causes: Record<string, string> = {
      timeout: 'it took too long',
      overflow: 'it printed over 32 MiB',
    };
    const said = errors
      .split('\n')
      .filter(Boolean)
      .slice(-8)
      .join(' ')
      .replace(/^fatal: /, '');
    return causes[status] ?? (said || `status ${status}`);
  }

  withCause(summary: string): GitFailed {
    return new GitFailed(this.ran, summary);
  }
}

/** git's own words may quote a setting, such as a URL with a password. */
export const FAILED_FOR_VIEWERS = 'git failed, and only an operator is shown why.';

/** `given` is the user's environment. Its locale applies, except to the language of git's messages. */
function environment(given: Record<string, string> = { LC_ALL: 'C' }): Record<string, string> {
  const pairs = Object.entries(SAFE_CONFIG);
  const { PATH = SYSTEM_PATH, XDG_CONFIG_HOME } = { ...process.env, ...given };
  return {
    ...given,
    // A relative entry would find programs in the worktree.
    PATH: PATH.split(':')
      .filter((directory) => directory.startsWith('/'))
      .join(':'),
    ...{ HOME: homedir(), ...(XDG_CONFIG_HOME && { XDG_CONFIG_HOME }) },
    ...{ LANGUAGE: 'en', LC_MESSAGES: 'C' },
    ...{ GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0' },
    GIT_CONFIG_COUNT: String(pairs.length),
    ...Object.fromEntries(
      pairs.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${at}`, key],
        [`GIT_CONFIG_VALUE_${at}`, value],
      ]),
    ),
  };
}

/** A partial clone would fetch, by a command of its own choice. */
const OFFLINE = { GIT_ALLOW_PROTOCOL: '' };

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

function run(
  owner: string,
  helper: HelperCommand,
  { input, timeoutMs = DEFAULT_TIMEOUT_MS }: RunOptions = {},
): Promise<HelperResult> {
  const limits = { timeoutMs, maxBytes: MAX_OUTPUT_BYTES, input };
  return ownerLimit(owner, () => nodeLimit(() => runTethered(helper, limits)));
}

function gitProgram(): string {
  const file = findProgram('git', process.env.PATH);
  if (file) return file;
  throw new HoldfastError('unsupported', "git is not on the supervisor's PATH.");
}

/** For finding a repository or reading its ignore rules, which runs nothing. */
export function queryGit(
  owner: string,
  directory: string,
  args: string[],
  options: RunOptions = {},
): Promise<HelperResult> {
  const env = { ...environment(), ...OFFLINE, ...options.env };
  return run(
    owner,
    { file: gitProgram(), args: ['-C', directory, ...args], env, cwd: '/' },
    options,
  );
}

/** Unlike Node's own removal, `rm` follows no link that is swapped in meanwhile. */
export async function removeTrees(owner: string, ...paths: string[]): Promise<void> {
  const inShell = (script: string): Promise<HelperResult> =>
    run(
      owner,
      {
        file: '/bin/sh',
        args: ['-c', script, 'remove', ...paths],
        env: { PATH: SYSTEM_PATH },
        cwd: '/',
      },
      { timeoutMs: LONG_TIMEOUT_MS },
    );
  if ((await inShell('exec rm -rf -- "$@"')).outcome === 0) return;
  // Some tools leave directories that can't be written in.
  const { outcome: status, stderr: errors } = await inShell(
    'find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; exec rm -rf -- "$@"',
  );
  if (status !== 0)
    throw new HoldfastError(
      'internal',
      `A worktree's files can't be removed: ${errors.split('\n').at(-1)}`,
    );
}

export interface GitLocation {
  commonDir: string;
  gitDir: string;
  /** A worktree's directory, for the commands that need its files. */
  files?: string;
  /** A sandbox to run in, where none is mandatory. */
  profile?: string;
  /** For filters, hooks and downloads, which may need the caller's programs, keys or proxy. */
  callerEnv?: Record<string, string>;
}

export class Git {
  private constructor(
    private readonly owner: string,
    readonly location: GitLocation,
    /** A directory for this use alone: as git sees it, and as Holdfast does. */
    readonly scratch: { seen: string; real: string },
    private readonly sandbox?: SessionSandbox,
    private readonly env: Record<string, string> = {},
    private readonly online = false,
  ) {}

  static async use<T>(
    { host, owner }: GitContext,
    place: GitLocation,
    work: (git: Git) => Promise<T>,
  ): Promise<T> {
    const { settings, layout, disk } = host;
    const directory = `${layout.trash}/${newId('git')}`;
    const profile = chooseProfile(place.profile, settings);
    const roots = ownerRoots(owner, settings['sessions.roots']);
    const also = place.files ? [place.files] : [];
    disk.writeUsingReserve(() => mkdirSync(directory, { mode: 0o700 }));
    try {
      const sandbox = profile
        ? SessionSandbox.plan(profile, { directory, cwd: place.commonDir, also, roots }, settings)
        : undefined;
      sandbox?.createFiles();
      const scratch = sandbox
        ? { seen: '/tmp', real: `${directory}/sandbox/tmp` }
        : { seen: directory, real: directory };
      return await work(new Git(owner, place, scratch, sandbox));
    } finally {
      await rm(directory, { recursive: true, force: true });
    }
  }

  /** `online` is only for a git whose settings are trusted. */
  with(
    changes: Partial<Pick<GitLocation, 'gitDir' | 'callerEnv'>> & {
      env?: Record<string, string>;
      online?: boolean;
    },
  ): Git {
    const { owner, location: place, scratch, sandbox } = this;
    const {
      gitDir = place.gitDir,
      callerEnv = place.callerEnv,
      env,
      online = this.online,
    } = changes;
    return new Git(
      owner,
      { ...place, gitDir, callerEnv },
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

  /** Runs a trusted hook in the worktree. Outside a sandbox it has the caller's environment, as under git. */
  runHook(file: string, args: string[]): Promise<HelperResult> {
    // The shell runs a script that has no `#!` line, as git does. A hook's output is its stderr.
    return this.with({ online: true }).runProgram(
      '/bin/sh',
      ['-c', '"$@" >&2', 'hook', file, ...args],
      {
        timeoutMs: LONG_TIMEOUT_MS,
      },
    );
  }

  #environment(): Record<string, string> {
    const { online, sandbox, location: place } = this;
    if (!online) return { ...environment(), ...OFFLINE };
    if (!sandbox)
      return environment(
        filterEnv({ ...process.env, ...place.callerEnv }, (name) => INHERITED_ENV.test(name)),
      );
    const inside = environment({ LANG: 'C.UTF-8' });
    return sandbox.record.network ? inside : { ...inside, GIT_LFS_SKIP_DOWNLOAD_ERRORS: '1' };
  }

  run(args: string[], options?: RunOptions): Promise<HelperResult> {
    const { gitDir, files = this.location.commonDir } = this.location;
    // A worktree's own `.git` file could name any repository.
    return this.runProgram(
      gitProgram(),
      [`--git-dir=${gitDir}`, `--work-tree=${files}`, '--literal-pathspecs', ...args],
      options,
    );
  }

  async text(
    args: string[],
    options?: RunOptions,
    encoding: BufferEncoding = 'utf8',
  ): Promise<string> {
    const ran = await this.run(args, options);
    if (ran.outcome !== 0) throw new GitFailed(ran);
    return ran.stdout.toString(encoding).replace(/\n$/, '');
  }

  /** Of a command that ends each with a NUL. A name need not be UTF-8, so they have a character for each byte. */
  async fields(args: string[], options?: RunOptions): Promise<string[]> {
    return (await this.text(args, options, 'latin1')).split('\0').slice(0, -1);
  }

  /** Gives nothing if the name is no commit's. */
  async resolveCommit(name: string): Promise<string | undefined> {
    // In two steps, since a suffix would change the meaning of a name such as `:/fix`.
    const verify = (what: string): Promise<HelperResult> =>
      this.run(['rev-parse', '--verify', '--quiet', '--end-of-options', what]);
    let found = name;
    for (const suffix of /^[\w./-]+$/.test(name) ? ['^{commit}'] : ['', '^{commit}']) {
      const ran = await verify(found + suffix);
      if (typeof ran.outcome === 'string') throw new GitFailed(ran);
      found = ran.stdout.toString().trim();
      if (ran.outcome !== 0 || !/^[0-9a-f]{40,64}$/.test(found)) return undefined;
    }
    return found;
  }
}
