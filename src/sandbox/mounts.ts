// Plans a sandbox's mounts: the system directories, the session's directory, and its profile's
// paths.
import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Mount } from '../store/sandbox-record.js';
import { pathPrefixes, isWithin, realPath } from '../system/paths.js';

/** Where the session's `shell` directory appears inside the sandbox. */
export const SHELL_DIRECTORY = '/run/holdfast';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc'];
const EXTRA_READ_ONLY = ['/opt', '/nix/store', '/sys/devices/system/cpu'];
const NEVER_WRITTEN = [...SYSTEM, '/boot', '/dev', '/proc', '/run', '/sys', '/var/spool'];
const SOURCE_DIRECTORIES = ['/usr/src', '/usr/local/src'];

interface MountRequest {
  /** The writable directory, with symlinks resolved. Without one, the session uses its own home. */
  workspace?: string;
  /** Further writable directories, checked like `workspace`. */
  also: string[];
  read: string[];
  write: string[];
  network: boolean;
  /** Paths to hide: Holdfast's state, config and keys. */
  secrets: string[];
  /** Paths to keep read-only, because they are executed or trusted outside the sandbox. */
  trusted: string[];
  /** The host paths of the session's private directories. */
  own: { home: string; tmp: string; shell: string };
}

function reject(directory: string, reason: string): never {
  throw new HoldfastError(
    'forbidden',
    `A sandbox can't be given ${quote(directory)}, since ${reason}. Start it in a project's directory.`,
  );
}

/** Returns the innermost mount that contains `path`. `mounts` must be sorted, parents first. */
export function innermostMount(mounts: Mount[], path: string): Mount | undefined {
  return mounts.findLast(({ at }) => isWithin(path, at));
}

function systemMounts(network: boolean): Mount[] {
  const mounts = [...SYSTEM, ...EXTRA_READ_ONLY]
    .filter(existsSync)
    .map((at): Mount =>
      SYSTEM.includes(at) && lstatSync(at).isSymbolicLink()
        ? { at, kind: 'link', from: readlinkSync(at) }
        : { at, kind: 'read', from: realPath(at) },
    );
  // /etc/resolv.conf is often a symlink into /run.
  const resolver = realPath('/etc/resolv.conf');
  const needed = network && existsSync(resolver) && !innermostMount(mounts, resolver);
  return needed ? [...mounts, { at: resolver, kind: 'read', from: resolver }] : mounts;
}

function isReadOnly(directory: string): boolean {
  const isIn = (directories: string[]): boolean =>
    directories.some((each) => isWithin(directory, each));
  return isIn(NEVER_WRITTEN) && !isIn(SOURCE_DIRECTORIES);
}

export function requireSandboxableDirectory(directory: string): void {
  if (isWithin(realPath(homedir()), directory))
    reject(directory, 'that holds all of the home directory');
  if (['/tmp', '/var/tmp', tmpdir()].some((each) => isWithin(realPath(each), directory)))
    reject(directory, 'other programs keep their sockets there');
  const holdsSystem = NEVER_WRITTEN.some((each) => isWithin(each, directory));
  if (holdsSystem || isReadOnly(directory)) reject(directory, 'the system is read-only there');
}

/** Rejects a path through a symlink that an earlier sandbox could have planted. */
function checkProfilePath(path: string): void {
  const link = pathPrefixes(path).find((step) => {
    const directory = realPath(dirname(step));
    const isImmutable = directory === '/' || isReadOnly(directory);
    return !isImmutable && lstatSync(step).isSymbolicLink();
  });
  if (!link) return;
  throw new HoldfastError(
    'forbidden',
    `The sandbox's profile names ${quote(path)}, and ${quote(link)} is a link. The operator must name the real path.`,
  );
}

/** Returns the mounts that hide `path`, or make it read-only, if `mount` would expose it. */
function protectiveMounts(mount: Mount, path: string, kind: 'hidden' | 'read'): Mount[] {
  const writable = mount.kind === 'write';
  if (!writable && (mount.kind !== 'read' || kind === 'read' || !existsSync(path))) return [];
  const from = realPath(path);
  if (isWithin(mount.from, from)) reject(mount.at, "that is Holdfast's own");
  const isReplaceable = (step: string): boolean =>
    isWithin(realPath(dirname(step)), mount.from) &&
    lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink() === true;
  if (writable && pathPrefixes(path).some(isReplaceable))
    reject(mount.at, `a link in it leads to Holdfast's ${quote(path)}`);
  if (!isWithin(from, mount.from) || (kind === 'read' && !existsSync(from))) return [];
  return [{ at: join(mount.at, relative(mount.from, from)), kind, from }];
}

/** Sorts parents first. Of two mounts at the same path, the later one wins. */
function sortMounts(mounts: Mount[]): Mount[] {
  const unique = new Map(mounts.map((mount) => [mount.at, mount]));
  return [...unique.values()].sort((a, b) => a.at.length - b.at.length);
}

/** Makes a mount point of each writable directory above a mount, so that it can't be renamed. */
function pinnedParents(mounts: Mount[]): Mount[] {
  return mounts.flatMap((mount) =>
    pathPrefixes(dirname(mount.at)).flatMap((at): Mount[] => {
      const parent = innermostMount(mounts, at);
      if (parent?.kind !== 'write' || parent.at === at) return [];
      return [{ at, kind: 'write', from: join(parent.from, relative(parent.at, at)) }];
    }),
  );
}

export function planMounts({ workspace, also, own, ...request }: MountRequest): Mount[] {
  const directories = workspace ? [workspace, ...also] : [];
  directories.forEach(requireSandboxableDirectory);
  for (const path of [...request.read, ...request.write].filter(existsSync)) checkProfilePath(path);
  const bindMounts = (paths: string[], kind: Mount['kind']): Mount[] =>
    paths.filter(existsSync).map((at) => ({ at, kind, from: realPath(at) }));
  const shared = [
    ...systemMounts(request.network),
    ...bindMounts(request.read, 'read'),
    ...bindMounts(request.write, 'write'),
    ...directories.map((at): Mount => ({ at, kind: 'write', from: at })),
  ];
  const protections = shared.flatMap((mount) => [
    ...request.trusted.flatMap((path) => protectiveMounts(mount, path, 'read')),
    ...request.secrets.flatMap((path) => protectiveMounts(mount, path, 'hidden')),
  ]);
  const isCovered = (protection: Mount): boolean =>
    protections.some(
      ({ at, kind }) => kind === 'hidden' && at !== protection.at && isWithin(protection.at, at),
    );
  const mounts = sortMounts([
    { at: '/tmp', kind: 'write', from: own.tmp },
    ...(homedir() === '/' ? [] : [{ at: homedir(), kind: 'write', from: own.home } as const]),
    { at: SHELL_DIRECTORY, kind: 'read', from: own.shell },
    { at: `${SHELL_DIRECTORY}/scratch`, kind: 'write', from: `${own.shell}/scratch` },
    ...shared,
    ...protections.filter((protection) => !isCovered(protection)),
  ]);
  return sortMounts([...mounts, ...pinnedParents(mounts)]);
}
