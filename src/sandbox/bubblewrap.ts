// The command line that runs a program in a sandbox.
import { existsSync, statSync } from 'node:fs';
import type { Mount, SandboxRecord } from '../store/sandbox-record.js';
import { interactiveKindOf } from '../terminal/shell/dialects.js';
import { SYSTEM_PATH } from '../system/find-program.js';

export interface Invocation {
  file: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
  /** It runs in a terminal. */
  pty?: boolean;
}

interface SandboxTools {
  bwrap: string;
  /** The file with the seccomp program. */
  filter: string;
}

/** The program's variables travel under these names, so that one like LD_PRELOAD acts only inside. */
const CARRIER = 'HOLDFAST_CARRIED_';

/** bubblewrap is in the program's process group, and would die of a signal that the program traps. */
const OUTSIDE = `trap '' HUP INT QUIT TERM USR1 USR2; exec 9<"$1"; shift; exec "$@"`;

/** A link may have taken the directory's place between its check and its mount. */
const INSIDE = `while [ "$1" != -- ]; do
  if [ "$(stat -c %d:%i -- "$1")" != "$2" ]; then
    echo "The sandbox's directory has been replaced." >&2; exit 126
  fi; shift 2
done; shift; exec "$@"`;

/**
 * dash ends with status 2 if it can't hand the terminal back to the process group that it began in,
 * and that one is outside. So bash first makes it a group of its own.
 */
const OWN_GROUP = ['/bin/bash', '--norc', '--noprofile', '-i', '-c', 'exec "$@"', 'sandbox'];

const ISOLATION = [
  ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  ...['--disable-userns', '--cap-drop', 'ALL', '--seccomp', '9', '--die-with-parent'],
  ...['--proc', '/proc', '--dev', '/dev'],
];

/** The network is cut off in a layer of its own, since only that one can be entered later. */
const NO_NETWORK = ['--unshare-user', '--unshare-net', '--die-with-parent', '--dev-bind', '/', '/'];

function mountArguments({ at, kind, from }: Mount): string[] {
  if (kind !== 'hidden')
    return [{ read: '--ro-bind', write: '--bind', link: '--symlink' }[kind], from, at];
  const isFile = statSync(from, { throwIfNoEntry: false })?.isDirectory() === false;
  return isFile ? ['--ro-bind', '/dev/null', at] : ['--tmpfs', at, '--remount-ro', at];
}

/** How many processes of bubblewrap stand above the program, the session's first one included. */
export function wrapperDepth({ network }: SandboxRecord): number {
  return network ? 2 : 3;
}

/** Runs a program on the network of a sandbox, given its second process. */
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

/** The program's variables, from those of the sandbox's first process. */
export function unwrapEnvironment(env: Invocation['env']): Invocation['env'] {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, pair]) =>
      name.startsWith(CARRIER) ? [pair.split(/=(.*)/s, 2)] : [],
    ),
  );
}

/** With `beside`, the second process of a running sandbox, the two share a network. */
export function wrapInSandbox(
  { file, args, env, cwd, pty }: Invocation,
  { network, mounts, workspace, also = [] }: SandboxRecord,
  { bwrap, filter }: SandboxTools,
  beside?: number,
): Invocation {
  const carried = Object.entries(env).map(([name, value], at) => [
    CARRIER + at,
    `${name}=${value}`,
  ]);
  // `env` fills these in itself, so no value shows in a command line.
  const restore = carried.map(([carrier]) => `\${${carrier}}`).join(' ');
  const checked = workspace ? [workspace, ...also] : [];
  const cutOff = beside === undefined ? [bwrap, ...NO_NETWORK, '--'] : joinNetworkCommand(beside);
  return {
    file: '/bin/sh',
    args: [
      ...['-c', OUTSIDE, 'sandbox', filter, ...(network ? [] : cutOff)],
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
        INSIDE,
        'sandbox',
        ...checked.flatMap(({ path, identity }) => [path, identity]),
        '--',
      ],
      ...(pty && interactiveKindOf([file, ...args]) === 'sh' && existsSync('/bin/bash')
        ? OWN_GROUP
        : []),
      ...['/usr/bin/env', '--default-signal', '-S', `-i -- ${restore}`],
      // `env` would take it for a variable.
      ...(file.includes('=') ? ['/usr/bin/nice', '-n', '0', '--'] : []),
      ...[file, ...args],
    ],
    env: {
      PATH: SYSTEM_PATH,
      HOLDFAST_SESSION: env.HOLDFAST_SESSION ?? '',
      ...Object.fromEntries(carried),
    },
    cwd: '/',
  };
}
