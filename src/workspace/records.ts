// The records in a workspace's journal. Their field names are a stored format.
import type { StateValue } from 'xstate';
import type { Manifest } from '../protocol/tooling.js';
import type { Shipment, Worktree } from '../protocol/workspace.js';
import type { CreationKey } from '../store/description.js';
import type { Journal, JournalEntry } from '../store/journal.js';

export interface WorkspaceState {
  format: number;
  displayName: string;
  path: string;
  createdAt: number;
  key?: CreationKey;
  /** A removed workspace is kept for a day, only to answer retries. */
  removedAt?: number;
}

export interface WorktreeRecord extends Omit<Worktree, 'state' | 'workspaceId' | 'mergedAs'> {
  /** The state of the worktree's chart. */
  value: StateValue;
  /** The repository's common git directory, which all its worktrees share. */
  commonDir: string;
  keepBranch?: boolean;
  /** The state directory that created the worktree. */
  home?: string;
  /** The creating caller's `PATH` and locale, for git's filters. */
  env?: Record<string, string>;
  /**
   * Absent if the worktree was checked out without the repository's filters. It must then be
   * compared without them too.
   */
  filtered?: true;
  /** The checkout that the worktree was created from. Absent from the first release's records. */
  source?: { top: string; gitDir: string };
  /** The agent's sandbox profile, or `null`. Absent from the first release's records. */
  sandbox?: string | null;
  /**
   * The last merge: the worktree's commit after it, the base branch's commit that has its work, and
   * the newest commit that the two shared apart from that work.
   */
  merged?: { head: string; commit: string; shared: string };
  shipment?: ShipmentRecord;
}

export interface ShipmentRecord extends Omit<Shipment, 'state' | 'commit'> {
  /** The state of the shipment's chart. */
  value: StateValue;
  message: string;
  /** The message is the caller's own. */
  hasMessage?: boolean;
  squash?: boolean;
  noVerify?: boolean;
  /** The worktree's branch, its commit before the current step, and the base branch's commit. */
  branch?: string;
  head?: string;
  base?: string;
  /** The terminals that have been started, by the name of their step. */
  terminals: Record<string, string>;
  /** The commit that the action leads to. */
  result?: string;
  /** A merge may have begun in the worktree. */
  changesWorktree?: true;
  /** git was killed while it was writing the worktree's files. */
  isTorn?: boolean;
  /** The files that were edited meanwhile, and the checkpoint that has them, by the step that found them. */
  edits?: Partial<Record<'returning' | 'following', { paths: string[]; manifestId?: string }>>;
  /** Holdfast signs the commits afterwards, because the sandbox has no keys. */
  signsOutside?: boolean;
  /** The checkout that has the base branch, once the change to its files may have begun. */
  landing?: { top: string; gitDir: string };
}

export interface PackageRecord {
  extensionId: string;
  packageRevision: number;
  packageDigest: string;
  manifest: Manifest;
  /** Whether the manifest is inside the archive, so that the digest covers it. */
  sealed: boolean;
  /** `folder` is the skill's directory in the package. */
  skills: { name: string; description: string; folder: string }[];
  publishedAt: number;
}

export interface SettingsRecord {
  extensionId: string;
  revision: number;
  values: Record<string, string>;
  /**
   * The settings that were secret when saved. They stay hidden even if a later package says
   * otherwise.
   */
  secrets: string[];
}

export type WorkspaceTables = {
  worktrees: WorktreeRecord;
  /** Packages and settings are keyed by `<extensionId>.<revision>`. */
  packages: PackageRecord;
  settings: SettingsRecord;
};

export type WorkspaceEntry = JournalEntry<WorkspaceState, WorkspaceTables>;

export type WorkspaceJournal = Journal<WorkspaceState, WorkspaceTables>;
