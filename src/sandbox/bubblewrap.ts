// Builds the bubblewrap command line that runs a program in a sandbox.
import { existsSync, statSync } from 'node:fs';
import type { Mount, SandboxRecord } from '../store/sandbox-record.js';
import { SYSTEM_PATH } from '../system/find-program.js';

export interface Invocation {
  file: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
  /** The program is an interactive POSIX sh, such as dash, on a PTY. */
  isInteractiveSh?: boolean;
}

interface SandboxTools {
  bwrap: string;
  /** The path of the compiled seccomp filter. */
  filter: string;
}

/**
 * The program's environment is passed under this prefix, so that a variable such as LD_PRELOAD
 * takes effect only inside the sandbox.
 */
const ENV_PREFIX = 'HOLDFAST_CARRIED_';

/**
 * Opens the seccomp filter as descriptor 9, and ignores signals: bubblewrap shares the program's
 * process group, and would otherwise die from a signal that the program traps.
 */
const OUTER_SCRIPT = `trap '' HUP INT QUIT TERM USR1 USR2; exec 9<"$1"; shift; exec "$@"`;

/**
 * Verifies each directory's inode, in case a symlink replaced it between the check and the mount.
 */
const INNER_SCRIPT = `while [ "$1" != -- ]; do
  if [ "$(stat -c %d:%i -- "$1")" != "$2" ]; then
    echo "The sandbox's directory has been replaced." >&2; exit 126
  fi; shift 2
done; shift; exec "$@"`;

/**
 * dash exits with code 2 if it can't return the terminal to its original process group, which is
 * outside the sandbox. So bash first creates a new group for it.
 */
const NEW_PROCESS_GROUP = [
  '/bin/bash',
  '--norc',
  '--noprofile',
  '-i',
  '-c',
  'exec "$@"',
  'sandbox',
];

const ISOLATION = [
  ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  ...['--disable-userns', '--cap-drop', 'ALL', '--seccomp', '9', '--die-with-parent'],
  ...['--proc', '/proc', '--dev', '/dev'],
];

/**
 * The network is unshared by a separate outer bubblewrap, because only that one can be joined
 * later.
 */
const NO_NETWORK = ['--unshare-user', '--unshare-net', '--die-with-parent', '--dev-bind', '/', '/'];

function mountArguments({ at, kind, from }: Mount): string[] {
  if (kind !== 'hidden')
    return [{ read: '--ro-bind', write: '--bind', link: '--symlink' }[kind], from, at];
  const isFile = statSync(from, { throwIfNoEntry: false })?.isDirectory() === false;
  return isFile ? ['--ro-bind', '/dev/null', at] : ['--tmpfs', at, '--remount-ro', at];
}

/** The number of bubblewrap processes above the program, including the session's first process. */
export function wrapperDepth({ network }: SandboxRecord): number {
  return network ? 2 : 3;
}

/** The command prefix that joins a sandbox's network. `pid` is the sandbox's second process. */
export function joinNetworkCommand(pid: number): string[] {
  return [
    '/usr/bin/nsenter',
    '--target',
    String(pid),
    '--user',
    '--net',
    '--preserve-credentials',
    '--',
  ];
}

/** Recovers the program's environment from that of the sandbox's first process. */
export function unwrapEnvironment(env: Invocation['env']): Invocation['env'] {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, pair]) =>
      name.startsWith(ENV_PREFIX) ? [pair.split(/=(.*)/s, 2)] : [],
    ),
  );
}

/**
 * With `networkPid`, the second process of a running sandbox, the two sandboxes share a network.
 */
export function wrapInSandbox(
  { file, args, env, cwd, isInteractiveSh }: Invocation,
  { network, mounts, workspace, also = [] }: SandboxRecord,
  { bwrap, filter }: SandboxTools,
  networkPid?: number,
): Invocation {
  const wrappedEnv = Object.entries(env).map(([name, value], at) => [
    ENV_PREFIX + at,
    `${name}=${value}`,
  ]);
  // `env -S` expands these itself, so no value appears in a command line.
  const restore = wrappedEnv.map(([wrappedName]) => `\${${wrappedName}}`).join(' ');
  const checked = workspace ? [workspace, ...also] : [];
  const networkWrapper =
    networkPid === undefined ? [bwrap, ...NO_NETWORK, '--'] : joinNetworkCommand(networkPid);
  return {
    file: '/bin/sh',
    args: [
      ...['-c', OUTER_SCRIPT, 'sandbox', filter, ...(network ? [] : networkWrapper)],
      ...[
        bwrap,
        ...ISOLATION,
        ...mounts.flatMap(mountArguments),
        '--remount-ro',
        '/',
        '--chdir',
        cwd,
        '--',
      ],
      ...[
        '/bin/sh',
        '-c',
        INNER_SCRIPT,
        'sandbox',
        ...checked.flatMap(({ path, identity }) => [path, identity]),
        '--',
      ],
      ...(isInteractiveSh && existsSync('/bin/bash') ? NEW_PROCESS_GROUP : []),
      ...['/usr/bin/env', '--default-signal', '-S', `-i -- ${restore}`],
      // `env` would parse a file name that contains `=` as an assignment.
      ...(file.includes('=') ? ['/usr/bin/nice', '-n', '0', '--'] : []),
      ...[file, ...args],
    ],
    env: {
      PATH: SYSTEM_PATH,
      HOLDFAST_SESSION: env.HOLDFAST_SESSION ?? '',
      ...Object.fromEntries(wrappedEnv),
    },
    cwd: '/',
  };
}
