// One workspace's stored state: a journal of its worktrees, its extensions and its idempotency
// receipts.
import { statSync } from 'node:fs';
import pLimit from 'p-limit';
import { because } from '../protocol/error-causes.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import { METHODS, type Call } from '../protocol/methods.js';
import type { Workspace } from '../protocol/workspace.js';
import { fingerprintOf, idempotencyConflict } from '../store/fingerprint.js';
import { storageFull } from '../store/disk-reserve.js';
import type { EffectResult } from '../store/journal.js';
import { realPath } from '../system/paths.js';
import { requireAllowed } from './directories.js';
import type { WorkspaceHost } from './host.js';
import type { WorkspaceEntry, WorkspaceJournal, WorkspaceTables } from './records.js';
import { Scope } from './scope.js';
import { writeBackup } from './stored-workspace.js';

/** Stores a call's effect and its receipt in one journal record. Returns `result`. */
type Commit = <Result extends EffectResult>(entry: WorkspaceEntry, result: Result) => Result;

type StoreHost = Pick<WorkspaceHost, 'node' | 'settings' | 'log' | 'disk'>;

export function noSuchWorkspace(workspaceId: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `There is no workspace ${quote(workspaceId)}. workspace.list shows those that exist.`,
    because('no_such_object', { kind: 'workspace' }),
  );
}

/**
 * The modules that operate on a workspace each declare the part of this class, and of `host`, that
 * they use. `Host` must cover all of the modules that the workspace is passed to.
 */
export class WorkspaceStore<Host extends StoreHost = WorkspaceHost> {
  readonly #serialize = pLimit(1);

  constructor(
    readonly host: Host,
    readonly id: string,
    readonly owner: string,
    readonly directory: string,
    readonly journal: WorkspaceJournal,
    /**
     * Why the journal file can't be read. The file is left untouched, and `journal` holds what was
     * salvaged.
     */
    readonly damage?: string,
  ) {}

  get removed(): boolean {
    return this.journal.state.removedAt !== undefined && !this.damage;
  }

  facts(): Workspace {
    const { displayName, path, createdAt } = this.journal.state;
    const { id: workspaceId, damage } = this;
    const state = damage ? 'damaged' : this.#isInPlace ? 'ready' : 'missing';
    return { workspaceId, displayName, node: this.host.node, path, state, damage, createdAt };
  }

  requireUsable(): void {
    if (this.removed) throw noSuchWorkspace(this.id);
    if (this.damage)
      throw new HoldfastError(
        'internal',
        `The workspace's record can't be read: ${this.damage}. Its files and worktrees are untouched. Run "holdfast workspace repair ${this.id}".`,
        because('workspace_damaged'),
      );
  }

  /** Checks the directory at every use, since the operator's settings may have changed. */
  scope(): Scope {
    const { path } = this.journal.state;
    this.requireUsable();
    requireAllowed(this.host.settings, this.owner, path);
    if (this.#isInPlace) return new Scope(path, this.host.settings);
    throw new HoldfastError(
      'not_found',
      `The workspace's directory, ${quote(path)}, is gone or has become a link.`,
      because('no_such_path', { path }),
    );
  }

  table<Name extends keyof WorkspaceTables>(
    name: Name,
  ): ReadonlyMap<string, WorkspaceTables[Name]> {
    return this.journal.table(name);
  }

  rows<Name extends keyof WorkspaceTables>(table: Name): WorkspaceTables[Name][] {
    return [...this.table(table).values()];
  }

  commit(entry: WorkspaceEntry): void {
    this.host.disk.writeUsingReserve(() => this.journal.append(entry));
    if (entry.rows?.some(([table]) => table === 'worktrees')) this.backUp();
  }

  /** The change is already in the journal, so a failure here is only logged. */
  backUp(): void {
    try {
      writeBackup(this.directory, this.journal);
    } catch (error) {
      this.host.log.warn(
        { err: error, workspaceId: this.id },
        "failed to back up a workspace's worktree list",
      );
    }
  }

  /** Runs changes one at a time. A repeated idempotency key returns the stored result instead. */
  runOnce<Result extends EffectResult>(
    call: Call,
    work: (commit: Commit) => Promise<Result> | Result,
  ): Promise<Result & { replayed?: true }> {
    const key = call.params.idempotencyKey;
    const fingerprint = key ? fingerprintOf(call) : '';
    return this.#serialize(async () => {
      const receipt = key && this.journal.receipts.get(key);
      if (receipt && receipt.fingerprint !== fingerprint) throw idempotencyConflict();
      // The fingerprint matches, so the receipt holds the result that this same call committed.
      if (receipt) return { ...(receipt as EffectResult as Result), replayed: true as const };
      this.requireUsable();
      if (METHODS[call.method].effect === 'change' && this.host.disk.full) throw storageFull();
      return work((entry, result) => {
        this.commit({ ...entry, receipts: key ? [[key, { ...result, fingerprint }]] : undefined });
        return result;
      });
    });
  }

  get #isInPlace(): boolean {
    const { path } = this.journal.state;
    try {
      return realPath(path) === path && statSync(path).isDirectory();
    } catch {
      // The directory is gone or inaccessible.
      return false;
    }
  }
}
