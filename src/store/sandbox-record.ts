// The stored form of a session's sandbox, from which an identical one can be built for a probe.

export interface Mount {
  /** The path inside the sandbox. */
  at: string;
  /** `hidden` masks whatever would otherwise be visible at that path. */
  kind: 'read' | 'write' | 'link' | 'hidden';
  /** The host path, with symlinks resolved. For a `link`: its target. */
  from: string;
}

export interface CheckedDirectory {
  path: string;
  /** `device:inode` at the time of the check. */
  identity: string;
}

export interface SandboxRecord {
  profile: string;
  network: boolean;
  /** Parents come before their children. */
  mounts: Mount[];
  /** The starting directory. Absent if the session starts in the sandbox's own home. */
  workspace?: CheckedDirectory;
  /** Further writable directories, such as a worktree's repository. */
  also?: CheckedDirectory[];
}
