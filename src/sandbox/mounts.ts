// What a sandbox sees of the file system: the system, its directory, and what its profile adds.
import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Mount } from '../store/sandbox-record.js';
import { pathPrefixes, isWithin, realPath } from '../system/paths.js';

/** Where the session's `shell` directory is seen. */
export const SHELL_DIRECTORY = '/run/holdfast';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc'];
const ALSO_READ = ['/opt', '/nix/store', '/sys/devices/system/cpu'];
const NEVER_WRITTEN = [...SYSTEM, '/boot', '/dev', '/proc', '/run', '/sys', '/var/spool'];
const SOURCE_DIRECTORIES = ['/usr/src', '/usr/local/src'];

interface MountRequest {
  /** With no links in it. Without it, the session works in its own home. */
  workspace?: string;
  /** Further directories of the session's, which are held to the same rules. */
  also: string[];
  read: string[];
  write: string[];
  network: boolean;
  /** Holdfast's state, config and keys. */
  secrets: string[];
  /** What is run or trusted outside, and so must stay unchanged. */
  trusted: string[];
  /** The session's own directories, outside. */
  own: { home: string; tmp: string; shell: string };
}

function refuse(directory: string, reason: string): never {
  throw new HoldfastError(
    'forbidden',
    `A sandbox can't be given ${quote(directory)}, since ${reason}. Start it in a project's directory.`,
  );
}

/** The innermost one. */
export function innermostMount(mounts: Mount[], path: string): Mount | undefined {
  return mounts.findLast(({ at }) => isWithin(path, at));
}

function systemMounts(network: boolean): Mount[] {
  const mounts = [...SYSTEM, ...ALSO_READ]
    .filter(existsSync)
    .map((at): Mount =>
      SYSTEM.includes(at) && lstatSync(at).isSymbolicLink()
        ? { at, kind: 'link', from: readlinkSync(at) }
        : { at, kind: 'read', from: realPath(at) },
    );
  // It is often a link into /run.
  const resolver = realPath('/etc/resolv.conf');
  const needed = network && existsSync(resolver) && !innermostMount(mounts, resolver);
  return needed ? [...mounts, { at: resolver, kind: 'read', from: resolver }] : mounts;
}

function isReadOnly(directory: string): boolean {
  const isIn = (some: string[]): boolean => some.some((each) => isWithin(directory, each));
  return isIn(NEVER_WRITTEN) && !isIn(SOURCE_DIRECTORIES);
}

export function requireSandboxableDirectory(directory: string): void {
  if (isWithin(realPath(homedir()), directory))
    refuse(directory, 'that holds all of the home directory');
  if (['/tmp', '/var/tmp', tmpdir()].some((each) => isWithin(realPath(each), directory)))
    refuse(directory, 'other programs keep their sockets there');
  const holdsSystem = NEVER_WRITTEN.some((each) => isWithin(each, directory));
  if (holdsSystem || isReadOnly(directory)) refuse(directory, 'the system is read-only there');
}

/** A sandbox may have made a link, unless it is where none can write. */
function checkProfilePath(path: string): void {
  const link = pathPrefixes(path).find((step) => {
    const directory = realPath(dirname(step));
    const fixed = directory === '/' || isReadOnly(directory);
    return !fixed && lstatSync(step).isSymbolicLink();
  });
  if (!link) return;
  throw new HoldfastError(
    'forbidden',
    `The sandbox's profile names ${quote(path)}, and ${quote(link)} is a link. The operator must name the real path.`,
  );
}

/** What keeps a path of Holdfast's out of sight, or unchanged, where `mount` would expose it. */
function guardsOf(mount: Mount, path: string, kind: 'hidden' | 'read'): Mount[] {
  const writable = mount.kind === 'write';
  if (!writable && (mount.kind !== 'read' || kind === 'read' || !existsSync(path))) return [];
  const from = realPath(path);
  if (isWithin(mount.from, from)) refuse(mount.at, "that is Holdfast's own");
  const isReplaceable = (step: string): boolean =>
    isWithin(realPath(dirname(step)), mount.from) &&
    lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink() === true;
  if (writable && pathPrefixes(path).some(isReplaceable))
    refuse(mount.at, `a link in it leads to Holdfast's ${quote(path)}`);
  if (!isWithin(from, mount.from) || (kind === 'read' && !existsSync(from))) return [];
  return [{ at: join(mount.at, relative(mount.from, from)), kind, from }];
}

/** Of two at one place, the later stays. */
function inOrder(mounts: Mount[]): Mount[] {
  const unique = new Map(mounts.map((mount) => [mount.at, mount]));
  return [...unique.values()].sort((a, b) => a.at.length - b.at.length);
}

/** A mount point can't be renamed. So each writable directory above one is made one too. */
function pinsOf(mounts: Mount[]): Mount[] {
  return mounts.flatMap((mount) =>
    pathPrefixes(dirname(mount.at)).flatMap((at): Mount[] => {
      const holder = innermostMount(mounts, at);
      if (holder?.kind !== 'write' || holder.at === at) return [];
      return [{ at, kind: 'write', from: join(holder.from, relative(holder.at, at)) }];
    }),
  );
}

export function planMounts({ workspace, also, own, ...request }: MountRequest): Mount[] {
  const directories = workspace ? [workspace, ...also] : [];
  directories.forEach(requireSandboxableDirectory);
  for (const path of [...request.read, ...request.write].filter(existsSync)) checkProfilePath(path);
  const bound = (paths: string[], kind: Mount['kind']): Mount[] =>
    paths.filter(existsSync).map((at) => ({ at, kind, from: realPath(at) }));
  const shared = [
    ...systemMounts(request.network),
    ...bound(request.read, 'read'),
    ...bound(request.write, 'write'),
    ...directories.map((at): Mount => ({ at, kind: 'write', from: at })),
  ];
  const guards = shared.flatMap((mount) => [
    ...request.trusted.flatMap((path) => guardsOf(mount, path, 'read')),
    ...request.secrets.flatMap((path) => guardsOf(mount, path, 'hidden')),
  ]);
  const isCovered = (guard: Mount): boolean =>
    guards.some(({ at, kind }) => kind === 'hidden' && at !== guard.at && isWithin(guard.at, at));
  const mounts = inOrder([
    { at: '/tmp', kind: 'write', from: own.tmp },
    ...(homedir() === '/' ? [] : [{ at: homedir(), kind: 'write', from: own.home } as const]),
    { at: SHELL_DIRECTORY, kind: 'read', from: own.shell },
    { at: `${SHELL_DIRECTORY}/scratch`, kind: 'write', from: `${own.shell}/scratch` },
    ...shared,
    ...guards.filter((guard) => !isCovered(guard)),
  ]);
  return inOrder([...mounts, ...pinsOf(mounts)]);
}
