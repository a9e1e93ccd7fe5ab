// A node's workspaces: loads, creates, repairs and removes them.
import { mkdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import pLimit from 'p-limit';
import { HoldfastError } from '../protocol/errors.js';
import type { Call, CreatingMethod, Parsed, Result } from '../protocol/methods.js';
import { idempotencyConflict } from '../store/fingerprint.js';
import { syncSoon } from '../store/append-file.js';
import type { CreationKey } from '../store/description.js';
import { storageFull } from '../store/disk-reserve.js';
import { Journal } from '../store/journal.js';
import { newId } from '../system/new-id.js';
import { Notifier } from '../system/timers.js';
import { ownerRoots } from '../config/session-roots.js';
import { removeUnusedPackages } from './extensions/packages.js';
import { openDirectoryScope, newDirectoryPath, requireAllowed } from './directories.js';
import type { WorkspaceHost } from './host.js';
import type { WorkspaceState, WorkspaceTables } from './records.js';
import { noSuchWorkspace, WorkspaceStore } from './workspace-store.js';
import {
  JOURNAL_BOUNDS,
  WORKSPACE_FORMAT,
  openJournal,
  rebuildJournal,
  storedWorkspaces,
} from './stored-workspace.js';
import { Uploads } from './uploads.js';
import { ExposureLog } from './worktrees/settings/exposure.js';
import { recordSettings } from './worktrees/settings/grant-trust.js';
import { existingWorktrees } from './worktrees/worktree-rows.js';
import { worktreeFacts, recoverWorktrees } from './worktrees/worktrees.js';

/**
 * How long a creation's idempotency key is valid, and how long a removed workspace answers retries.
 */
const KEY_TTL_MS = 24 * 3_600_000;

export class Workspaces {
  readonly uploads: Uploads;
  readonly exposure: ExposureLog;
  /** Resolves once `recover` has been called. */
  readonly recovered: Promise<unknown>;
  readonly #recovering = new Notifier();
  readonly #byId = new Map<string, WorkspaceStore>();
  readonly #serialize = pLimit(1);

  constructor(private readonly host: WorkspaceHost) {
    this.recovered = this.#recovering.wait();
    this.uploads = new Uploads(host);
    this.exposure = new ExposureLog(host);
    for (const { id, owner } of storedWorkspaces(host.layout.workspaces)) this.#load(id, owner);
  }

  /**
   * Completes or undoes the work that a crash interrupted. Call it once the node's sessions are
   * known.
   */
  recover(): void {
    this.exposure.recover();
    const work = [this.uploads.recover()];
    for (const workspace of this.#byId.values())
      if (!workspace.damage)
        work.push(recoverWorktrees(workspace), removeUnusedPackages(workspace));
    this.#recovering.notify();
    for (const each of work)
      each.catch((error: unknown) =>
        this.host.log.error({ err: error }, 'failed to recover a workspace'),
      );
  }

  /** Unlike `get`, also returns a removed workspace. */
  find(owner: string, workspaceId: string): WorkspaceStore | undefined {
    const workspace = this.#byId.get(workspaceId);
    return workspace?.owner === owner ? workspace : undefined;
  }

  findByKey(owner: string, hash: string): WorkspaceStore | undefined {
    return [...this.#byId.values()].find(
      ({ owner: candidate, journal: { state } }) =>
        candidate === owner &&
        state.key?.hash === hash &&
        state.createdAt + KEY_TTL_MS > Date.now(),
    );
  }

  get(owner: string, workspaceId: string): WorkspaceStore {
    const workspace = this.find(owner, workspaceId);
    if (workspace && !workspace.removed) return workspace;
    throw noSuchWorkspace(workspaceId);
  }

  list(owner: string): WorkspaceStore[] {
    return [...this.#byId.values()].filter((each) => each.owner === owner && !each.removed);
  }

  /** Returns a directory's real path. Throws if it may not be a workspace. */
  async resolveDirectory(owner: string, path: string): Promise<string> {
    const { root } = await openDirectoryScope(this.host.settings, owner, path);
    requireAllowed(this.host.settings, owner, root);
    return root;
  }

  /**
   * Call this before any session starts. For an agent or a sandbox, it records the repository's
   * current git settings as trusted, so that whatever the session writes there later is not.
   */
  async beforeSession(
    owner: string,
    { sessionId, method, params }: Call<CreatingMethod> & { sessionId: string },
  ): Promise<void> {
    const { host, exposure } = this;
    const { settings } = host;
    const isSandboxed = (params.sandbox ?? settings['sandbox.required']) !== undefined;
    if (method === 'agent.create' ? params.worktree : !isSandboxed) return;
    const directories: string[] = [];
    if (params.workspaceId) {
      const scope = this.get(owner, params.workspaceId).scope();
      // A sandbox can write anywhere in its workspace.
      if (isSandboxed) directories.push(scope.root);
      directories.push((await scope.subdirectory(params.cwdRelative)).root);
    } else {
      const [root = isSandboxed ? undefined : homedir()] =
        ownerRoots(owner, settings['sessions.roots']) ?? [];
      const cwd = params.cwd ?? root;
      // An invalid directory is rejected later, when the session starts, with a more specific
      // error.
      const scope = cwd && (await openDirectoryScope(settings, owner, cwd).catch(() => undefined));
      if (scope) directories.push(scope.root);
    }
    for (const directory of directories) {
      if (!exposure.isOpen(owner, directory)) await recordSettings({ host, owner }, directory);
      exposure.enter(owner, directory, sessionId);
    }
  }

  create(
    owner: string,
    params: Parsed<'workspace.create'>,
    key?: CreationKey,
  ): Promise<Result<'workspace.create'>> {
    return this.#serialize(async () => {
      const { settings } = this.host;
      const earlier = key && this.findByKey(owner, key.hash);
      if (earlier && earlier.journal.state.key?.fingerprint !== key.fingerprint)
        throw idempotencyConflict();
      if (earlier) return { workspace: this.get(owner, earlier.id).facts(), replayed: true };

      const id = newId('ws');
      const { displayName, sourceWorkspaceId, cwdRelative } = params;
      const existingPath = sourceWorkspaceId
        ? (await this.get(owner, sourceWorkspaceId).scope().subdirectory(cwdRelative)).root
        : params.path && (await this.resolveDirectory(owner, params.path));
      const duplicate = this.list(owner).find(
        ({ journal: { state }, damage }) =>
          !damage && state.path === existingPath && state.displayName === displayName,
      );
      if (existingPath && duplicate) return { workspace: duplicate.facts() };
      this.#requireCapacity(owner);
      const path =
        existingPath || newDirectoryPath(settings, owner, 'workspaces', { label: displayName, id });
      const directory = this.#directoryOf(id, owner);
      if (!existingPath) mkdirSync(path);
      try {
        mkdirSync(directory, { mode: 0o700 });
        syncSoon(directory);
        const state = { format: WORKSPACE_FORMAT, displayName, path, createdAt: Date.now(), key };
        const journal = Journal.create<WorkspaceState, WorkspaceTables>(
          directory,
          state,
          {},
          JOURNAL_BOUNDS,
        );
        const workspace = new WorkspaceStore(this.host, id, owner, directory, journal);
        this.#byId.set(id, workspace);
        workspace.backUp();
      } catch (error) {
        rmSync(directory, { recursive: true, force: true });
        if (!existingPath) rmdirSync(path);
        throw error;
      }
      return { workspace: this.get(owner, id).facts() };
    });
  }

  async remove(owner: string, call: Call<'workspace.remove'>): Promise<Result<'workspace.remove'>> {
    const { workspaceId } = call.params;
    const workspace = this.find(owner, workspaceId);
    if (!workspace) throw noSuchWorkspace(workspaceId);
    if (workspace.damage) {
      if (existingWorktrees(workspace).length > 0) workspace.requireUsable();
      // Renaming stops the workspace from being loaded, and keeps its data.
      renameSync(workspace.directory, `${workspace.directory}.damaged`);
      this.#byId.delete(workspaceId);
      return {};
    }
    const { replayed } = await workspace.runOnce(call, (commit) => {
      const sessionId = this.host.sessionUsing(owner, workspaceId);
      const worktrees = existingWorktrees(workspace).length;
      if (sessionId)
        throw new HoldfastError(
          'invalid_lifecycle',
          `The session ${sessionId} is running in this workspace. Close it first.`,
        );
      if (worktrees > 0)
        throw new HoldfastError(
          'invalid_lifecycle',
          `The workspace has worktrees (${worktrees}). Clean them up first.`,
        );
      const rows = (['packages', 'settings'] as const).flatMap((table) =>
        [...workspace.table(table).keys()].map((key): [typeof table, string] => [table, key]),
      );
      return commit({ set: { removedAt: Date.now() }, rows }, {});
    });
    await removeUnusedPackages(workspace);
    return { replayed };
  }

  /** Rebuilds a damaged record from what is still readable. Does nothing to an undamaged one. */
  async repair(owner: string, workspaceId: string): Promise<Result<'workspace.repair'>> {
    let keptIn: string | undefined;
    const wasDamaged = this.get(owner, workspaceId).damage !== undefined;
    // Reload first: the cause may have been temporary, or the user may have restored the files.
    if (wasDamaged) this.#load(workspaceId, owner);
    const { damage, directory, journal } = this.get(owner, workspaceId);
    if (damage) {
      if (journal.state.format !== WORKSPACE_FORMAT)
        throw new HoldfastError('unsupported', `${damage}. Upgrade Holdfast on this node.`);
      keptIn = rebuildJournal(directory, journal);
      this.#load(workspaceId, owner);
    }
    const workspace = this.get(owner, workspaceId);
    workspace.requireUsable();
    if (wasDamaged) await recoverWorktrees(workspace);
    const worktrees = existingWorktrees(workspace).map((each) => worktreeFacts(workspace, each));
    return { workspace: workspace.facts(), worktrees, keptIn };
  }

  #requireCapacity(owner: string): void {
    const { settings, disk } = this.host;
    const limit = settings['limits.workspaces'];
    if (this.list(owner).length >= limit)
      throw new HoldfastError(
        'capacity_exceeded',
        `The limit of ${limit} workspaces is reached (limits.workspaces). Remove one first.`,
        { limit },
      );
    if (disk.full) throw storageFull();
    this.#deleteExpired();
  }

  #load(id: string, owner: string): void {
    const directory = this.#directoryOf(id, owner);
    const { journal, damage } = openJournal(directory, id) ?? {};
    if (!journal) return;
    const workspace = new WorkspaceStore(this.host, id, owner, directory, journal, damage);
    this.#byId.set(id, workspace);
    if (damage)
      this.host.log.error({ workspaceId: id, damage }, "failed to read a workspace's record");
    else workspace.backUp();
  }

  #deleteExpired(): void {
    for (const { id, directory, journal, damage } of this.#byId.values()) {
      if (damage || (journal.state.removedAt ?? Infinity) + KEY_TTL_MS > Date.now()) continue;
      rmSync(directory, { recursive: true, force: true });
      this.#byId.delete(id);
    }
  }

  #directoryOf(id: string, owner: string): string {
    return `${this.host.layout.workspaces}/${id}.${owner}`;
  }
}
