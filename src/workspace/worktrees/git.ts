// Runs git on a repository whose settings an agent may have written, and so lets it run nothing that
// they name. With a mandatory sandbox, git runs in one too.
import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import pLimit from 'p-limit';
import { HoldfastError } from '../../protocol/errors.js';
import { profileFor, SessionSandbox } from '../../session/session-sandbox.js';
import { findProgram, SYSTEM_PATH } from '../../system/find-program.js';
import { newId } from '../../system/new-id.js';
import { runTethered, type Helper, type Ran } from '../../system/tethered.js';
import { rootsOf } from '../../terminal/start-limits.js';
import type { WorkspaceRecord } from '../record.js';

const MAX_OUTPUT_BYTES = 32 << 20;
const TIMEOUT_MS = 600_000;

/** So many runs of a node's at once. */
const running = pLimit(4);

const SETTINGS = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.splitIndex': 'false',
  'core.quotePath': 'false',
  'core.safecrlf': 'false',
};

/** As `git lfs install --local` writes them. */
const LFS_COMMAND = /^git-lfs (?:filter-process|(?:clean|smudge) -- %f)$/;

/** git refused, and its own words say why. */
export class GitFailed extends HoldfastError {
  constructor({ status, errors }: Ran) {
    const causes: Record<string, string> = {
      timeout: 'it took over ten minutes',
      overflow: 'it printed over 32 MiB',
    };
    const said = errors
      .split('\n')
      .slice(-4)
      .join(' ')
      .replace(/^fatal: /, '');
    super('unsupported', `git failed: ${causes[status] ?? (said || `status ${status}`)}`);
  }
}

function environment(settings: Record<string, string> = {}): Record<string, string> {
  const pairs = Object.entries({ ...SETTINGS, ...settings });
  const { PATH = SYSTEM_PATH, XDG_CONFIG_HOME } = process.env;
  return {
    ...{ PATH, HOME: homedir(), LC_ALL: 'C', ...(XDG_CONFIG_HOME && { XDG_CONFIG_HOME }) },
    ...{ GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', GIT_LITERAL_PATHSPECS: '1' },
    // A partial clone would fetch, by a command of its own choice.
    GIT_ALLOW_PROTOCOL: '',
    GIT_CONFIG_COUNT: String(pairs.length),
    ...Object.fromEntries(
      pairs.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${at}`, key],
        [`GIT_CONFIG_VALUE_${at}`, value],
      ]),
    ),
  };
}

function run(helper: Helper, input?: string): Promise<Ran> {
  return running(() =>
    runTethered(helper, { timeoutMs: TIMEOUT_MS, maxBytes: MAX_OUTPUT_BYTES, input }),
  );
}

function gitProgram(): string {
  const file = findProgram('git', process.env.PATH);
  if (file) return file;
  throw new HoldfastError('unsupported', "git is not on the supervisor's PATH.");
}

/** For finding a repository, which runs nothing. */
export function lookFrom(folder: string, args: string[]): Promise<Ran> {
  return run({ file: gitProgram(), args: ['-C', folder, ...args], env: environment(), cwd: '/' });
}

/** Unlike Node's own removal, `rm` follows no link that is swapped in meanwhile. */
export async function removeTrees(...paths: string[]): Promise<void> {
  const inShell = (script: string): Promise<Ran> =>
    run({
      file: '/bin/sh',
      args: ['-c', script, 'remove', ...paths],
      env: { PATH: SYSTEM_PATH },
      cwd: '/',
    });
  if ((await inShell('exec rm -rf -- "$@"')).status === 0) return;
  // Some tools leave folders that can't be written in.
  const { status, errors } = await inShell(
    'find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; exec rm -rf -- "$@"',
  );
  if (status !== 0)
    throw new HoldfastError(
      'internal',
      `A worktree's files can't be removed: ${errors.split('\n').at(-1)}`,
    );
}

export interface GitPlace {
  commonDir: string;
  gitDir: string;
  /** A worktree's folder, for the commands that need its files. */
  files?: string;
}

export class Git {
  #settings: Record<string, string> = {};

  private constructor(
    private readonly place: GitPlace,
    /** A folder for this use alone, as git sees it. */
    readonly scratch: string,
    private readonly sandbox?: SessionSandbox,
  ) {}

  static async use<T>(
    { host, owner }: WorkspaceRecord,
    place: GitPlace,
    work: (git: Git) => Promise<T>,
  ): Promise<T> {
    const { settings, layout, disk } = host;
    const folder = `${layout.trash}/${newId('git')}`;
    const profile = profileFor(undefined, settings);
    const roots = rootsOf(owner, settings['sessions.roots']);
    const also = place.files ? [place.files] : [];
    disk.spend(() => mkdirSync(folder, { mode: 0o700 }));
    try {
      const sandbox = profile
        ? SessionSandbox.plan(profile, { folder, cwd: place.commonDir, also, roots }, settings)
        : undefined;
      sandbox?.layOut();
      return await work(new Git(place, sandbox ? '/tmp' : folder, sandbox));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** The same repository, seen from one of its worktrees. The filters that it defines itself are off. */
  async inWorktree(gitDir: string): Promise<Git> {
    const git = new Git({ ...this.place, gitDir }, this.scratch, this.sandbox);
    const fields = await git.fields(['config', '-z', '--show-scope', '--list']);
    for (let at = 0; at < fields.length; at += 2) {
      const [, driver, command = ''] =
        /^(filter\.[^\n]*)\.(?:clean|smudge|process)\n(.*)$/s.exec(fields[at + 1] ?? '') ?? [];
      if (!driver || ['system', 'global'].includes(fields[at] ?? '') || LFS_COMMAND.test(command))
        continue;
      for (const name of ['clean', 'smudge', 'process']) git.#settings[`${driver}.${name}`] = '';
      git.#settings[`${driver}.required`] = 'false';
    }
    return git;
  }

  program(
    file: string,
    args: string[],
    env: Record<string, string> = {},
    input?: string,
  ): Promise<Ran> {
    const helper = {
      file,
      args,
      env: { ...environment(this.#settings), ...env },
      cwd: this.place.files ?? this.place.commonDir,
    };
    return run(this.sandbox?.wrap(helper) ?? helper, input);
  }

  try(args: string[], env?: Record<string, string>, input?: string): Promise<Ran> {
    const { gitDir, files = this.place.commonDir } = this.place;
    // A worktree's own `.git` file could name any repository.
    return this.program(
      gitProgram(),
      [`--git-dir=${gitDir}`, `--work-tree=${files}`, ...args],
      env,
      input,
    );
  }

  async text(args: string[], env?: Record<string, string>, input?: string): Promise<string> {
    const ran = await this.try(args, env, input);
    if (ran.status !== 0) throw new GitFailed(ran);
    return ran.output.toString().replace(/\n$/, '');
  }

  /** Of a command that ends each with a NUL. */
  async fields(args: string[], env?: Record<string, string>): Promise<string[]> {
    return (await this.text(args, env)).split('\0').slice(0, -1);
  }

  /** Gives nothing if the name is no commit's. */
  async commitOf(name: string): Promise<string | undefined> {
    // In two steps, since a suffix would change the meaning of a name such as `:/fix`.
    const verify = (what: string): Promise<Ran> =>
      this.try(['rev-parse', '--verify', '--quiet', '--end-of-options', what]);
    let found = name;
    for (const suffix of /^[\w./-]+$/.test(name) ? ['^{commit}'] : ['', '^{commit}']) {
      const ran = await verify(found + suffix);
      if (typeof ran.status === 'string') throw new GitFailed(ran);
      found = ran.output.toString().trim();
      if (ran.status !== 0 || !/^[0-9a-f]{40,64}$/.test(found)) return undefined;
    }
    return found;
  }
}
