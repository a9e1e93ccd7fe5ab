// One workspace as its node stores it: a journal, with its worktrees, its extensions and its receipts.
import { statSync } from 'node:fs';
import pLimit from 'p-limit';
import type { StateValue } from 'xstate';
import { HoldfastError, quote } from '../protocol/errors.js';
import { METHODS, type Call } from '../protocol/methods.js';
import type { Manifest } from '../protocol/tooling.js';
import type { Workspace, Worktree } from '../protocol/workspace.js';
import { fingerprintOf, idempotencyConflict } from '../store/fingerprint.js';
import type { CreationKey } from '../store/description.js';
import { storageFull } from '../store/disk-reserve.js';
import type { JournalEntry, Journal, EffectResult } from '../store/journal.js';
import { realPath } from '../system/paths.js';
import { requireAllowed } from './directories.js';
import type { WorkspaceHost } from './host.js';
import { Scope } from './scope.js';
import { writeBackup } from './stored-workspace.js';

/** These names, and those of the tables' rows, are a stored format. */
export interface WorkspaceState {
  format: number;
  displayName: string;
  path: string;
  createdAt: number;
  key?: CreationKey;
  /** From then on it only answers repeats, for a day. */
  removedAt?: number;
}

export interface WorktreeRecord extends Omit<Worktree, 'state' | 'workspaceId'> {
  value: StateValue;
  /** The repository's own directory, which all its worktrees share. */
  commonDir: string;
  keepBranch?: boolean;
  /** The state directory that made it. */
  home?: string;
  /** Its maker's `PATH` and locale, for git's filters. */
  env?: Record<string, string>;
  /** Absent if it was checked out without the repository's filters, and so must be compared without them. */
  filtered?: true;
}

export interface PackageRecord {
  extensionId: string;
  packageRevision: number;
  packageDigest: string;
  manifest: Manifest;
  /** The manifest is in the archive, so the digest covers it. */
  sealed: boolean;
  skills: { name: string; description: string; folder: string }[];
  publishedAt: number;
}

export interface SettingsRecord {
  extensionId: string;
  revision: number;
  values: Record<string, string>;
  /** Once a package has called one secret, a later one can't have it shown. */
  secrets: string[];
}

export type WorkspaceTables = {
  worktrees: WorktreeRecord;
  /** Both by `<extensionId>.<revision>`. */
  packages: PackageRecord;
  settings: SettingsRecord;
};

export type WorkspaceEntry = JournalEntry<WorkspaceState, WorkspaceTables>;

/** Stores a call's effect and its receipt as one. */
type Commit = (entry: WorkspaceEntry, proof?: EffectResult) => EffectResult;

export function noSuchWorkspace(workspaceId: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `There is no workspace ${quote(workspaceId)}. workspace.list shows those that exist.`,
  );
}

export class WorkspaceStore {
  readonly #inTurn = pLimit(1);

  constructor(
    readonly host: WorkspaceHost,
    readonly id: string,
    readonly owner: string,
    readonly directory: string,
    readonly journal: Journal<WorkspaceState, WorkspaceTables>,
    /** Why its journal can't be read. That is left as it is, and `journal` has what could be salvaged. */
    readonly damage?: string,
  ) {}

  get removed(): boolean {
    return this.journal.state.removedAt !== undefined && !this.damage;
  }

  facts(): Workspace {
    const { displayName, path, createdAt } = this.journal.state;
    const { id: workspaceId, damage } = this;
    const state = damage ? 'damaged' : this.#inPlace ? 'ready' : 'missing';
    return { workspaceId, displayName, node: this.host.node, path, state, damage, createdAt };
  }

  requireUsable(): void {
    if (this.removed) throw noSuchWorkspace(this.id);
    if (this.damage)
      throw new HoldfastError(
        'internal',
        `The workspace's record can't be read: ${this.damage}. Its files and worktrees are untouched. Run "holdfast workspace repair ${this.id}".`,
      );
  }

  /** The operator's limits may have changed since it was made. */
  scope(): Scope {
    const { path } = this.journal.state;
    this.requireUsable();
    requireAllowed(this.host.settings, this.owner, path);
    if (this.#inPlace) return new Scope(path, this.host.settings);
    throw new HoldfastError(
      'not_found',
      `The workspace's directory, ${quote(path)}, is gone or has become a link.`,
    );
  }

  rows<Name extends keyof WorkspaceTables>(table: Name): WorkspaceTables[Name][] {
    return [...this.journal.table(table).values()];
  }

  commit(entry: WorkspaceEntry): void {
    this.host.disk.writeUsingReserve(() => this.journal.append(entry));
    if (entry.rows?.some(([table]) => table === 'worktrees')) this.backUp();
  }

  /** The journal has the change already, so a failure here is only logged. */
  backUp(): void {
    try {
      writeBackup(this.directory, this.journal);
    } catch (error) {
      this.host.log.warn({ err: error, workspaceId: this.id }, "a workspace's backup failed");
    }
  }

  /** Carries out changes one at a time, and each once for its key. */
  runOnce(
    call: Call,
    work: (commit: Commit) => Promise<EffectResult> | EffectResult,
  ): Promise<EffectResult & { replayed?: true }> {
    const key = call.params.idempotencyKey;
    const fingerprint = key ? fingerprintOf(call) : '';
    return this.#inTurn(async () => {
      const receipt = key && this.journal.receipts.get(key);
      if (receipt && receipt.fingerprint !== fingerprint) throw idempotencyConflict();
      if (receipt) return { ...receipt, replayed: true as const };
      this.requireUsable();
      if (METHODS[call.method].effect === 'change' && this.host.disk.full) throw storageFull();
      return work((entry, proof = {}) => {
        this.commit({ ...entry, receipts: key ? [[key, { ...proof, fingerprint }]] : undefined });
        return proof;
      });
    });
  }

  get #inPlace(): boolean {
    const { path } = this.journal.state;
    try {
      return realPath(path) === path && statSync(path).isDirectory();
    } catch {
      // It is gone, or out of reach.
      return false;
    }
  }
}
