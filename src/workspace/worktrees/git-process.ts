// Starts the processes that work on repositories: with a safe environment, and within the limits on
// their number, time and output.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import pLimit from 'p-limit';
import { codeOf, HoldfastError } from '../../protocol/errors.js';
import { findProgram, SYSTEM_PATH } from '../../system/find-program.js';
import { keyedLimit } from '../../system/keyed-limit.js';
import { runTethered, type HelperCommand, type HelperResult } from '../../system/tethered.js';

export const MAX_OUTPUT_BYTES = 32 << 20;
const DEFAULT_TIMEOUT_MS = 60_000;

/** For commands that write or remove a whole tree. */
export const LONG_TIMEOUT_MS = 600_000;

/** The limits on concurrent git processes, per node and per owner. */
const nodeLimit = pLimit(16);
const ownerLimit = keyedLimit(4);

const SAFE_CONFIG = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.splitIndex': 'false',
  'core.quotePath': 'false',
  'core.safecrlf': 'false',
  'diff.autoRefreshIndex': 'true',
  // Garbage collection after a fetch is unsafe: the private git directory does not know every
  // object in use.
  'gc.auto': '0',
  'maintenance.auto': 'false',
};

export interface RunOptions {
  env?: Record<string, string>;
  input?: Uint8Array;
  timeoutMs?: number;
}

/**
 * Builds git's environment from the user's. The user's locale applies, but git's messages stay in
 * English.
 */
export function environment(
  userEnv: Record<string, string> = { LC_ALL: 'C' },
): Record<string, string> {
  const pairs = Object.entries(SAFE_CONFIG);
  const { PATH = SYSTEM_PATH, XDG_CONFIG_HOME } = { ...process.env, ...userEnv };
  return {
    ...userEnv,
    // A relative PATH entry would find programs in the worktree.
    PATH: PATH.split(':')
      .filter((directory) => directory.startsWith('/'))
      .join(':'),
    HOME: homedir(),
    ...(XDG_CONFIG_HOME && { XDG_CONFIG_HOME }),
    LANGUAGE: 'en',
    LC_MESSAGES: 'C',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    GIT_CONFIG_COUNT: String(pairs.length),
    ...Object.fromEntries(
      pairs.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
  };
}

/**
 * Blocks all transports. A partial clone would otherwise fetch, using a command from its own
 * config.
 */
export const OFFLINE = { GIT_ALLOW_PROTOCOL: '' };

export function run(
  owner: string,
  helper: HelperCommand,
  { input, timeoutMs = DEFAULT_TIMEOUT_MS }: RunOptions = {},
): Promise<HelperResult> {
  const limits = { timeoutMs, maxBytes: MAX_OUTPUT_BYTES, input };
  return ownerLimit(owner, () => nodeLimit(() => runTethered(helper, limits))).catch(
    (error: unknown) => {
      // A query takes no lock, so a cleanup can remove the directory between two of its commands.
      if (codeOf(error) !== 'ENOENT' || existsSync(helper.cwd ?? '/')) throw error;
      throw new HoldfastError(
        'invalid_lifecycle',
        'The worktree or its repository has just been removed.',
      );
    },
  );
}

export function gitProgram(): string {
  const file = findProgram('git', process.env.PATH);
  if (file) return file;
  throw new HoldfastError('unsupported', "git is not on the supervisor's PATH.");
}

/**
 * Runs git without a sandbox. Only for commands that run no other program, such as finding a
 * repository.
 */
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

/**
 * Uses `rm`, which unlike Node's `fs.rm` does not follow a symbolic link that is swapped in
 * meanwhile.
 */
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
  // Some tools leave read-only directories.
  const { outcome, stderr } = await inShell(
    'find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; exec rm -rf -- "$@"',
  );
  if (outcome !== 0)
    throw new HoldfastError(
      'internal',
      `A worktree's files can't be removed: ${stderr.split('\n').at(-1)}`,
    );
}
