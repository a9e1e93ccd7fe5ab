// A session's sandbox, as its description stores it, so that a probe can be put in one just like it.

export interface Mount {
  /** Its place in the sandbox. */
  at: string;
  /** `hidden` covers what would be seen there. */
  kind: 'read' | 'write' | 'link' | 'hidden';
  /** Its place outside, with no links in it. For a link: its target. */
  from: string;
}

export interface CheckedDirectory {
  path: string;
  /** Its device and inode. */
  identity: string;
}

export interface SandboxRecord {
  profile: string;
  network: boolean;
  /** Outer ones first. */
  mounts: Mount[];
  /** The starting directory as it was when it was checked, unless that is the sandbox's own home. */
  workspace?: CheckedDirectory;
  /** Likewise, for a worktree's repository. */
  also?: CheckedDirectory[];
}
