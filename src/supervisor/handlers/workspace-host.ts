// Connects workspaces and sessions: implements the queries that each makes about the other.
import type { WorkspaceProcedures } from '../../agent/agent-host.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isWithin, realPath } from '../../system/paths.js';
import { resolvePin } from '../../workspace/extensions/settings.js';
import type { WorkspaceHost } from '../../workspace/host.js';
import { checkpointTurn } from '../../workspace/review/turn-checkpoints.js';
import type { Workspaces } from '../../workspace/workspaces.js';
import type { IndexEntry } from '../index/index-entry.js';
import type { SessionIndex } from '../index/session-index.js';

/** `workspaces` is a function because the workspaces are constructed with this host. */
export function createWorkspaceHost(
  services: Pick<WorkspaceHost, 'node' | 'settings' | 'layout' | 'log' | 'disk' | 'sessions'>,
  index: Pick<SessionIndex, 'list' | 'byId'>,
  workspaces: () => Pick<Workspaces, 'list' | 'exposure'>,
): WorkspaceHost {
  const unfinished = (owner: string): IndexEntry[] =>
    index.list(
      owner,
      { lifecycle: ['created', 'running'], archiveState: 'all', limit: Infinity },
      Infinity,
    );
  const oldestUnfinished = (
    owner: string,
    matches: (entry: IndexEntry) => boolean,
  ): string | undefined => unfinished(owner).findLast(matches)?.sessionId;
  const startedIn =
    (directory: string) =>
    ({ cwd }: IndexEntry): boolean =>
      cwd !== undefined && isWithin(realPath(cwd), directory);
  return {
    ...services,
    hasSession: (sessionId) => index.byId.has(sessionId),
    sessionUsing: (owner, workspaceId) =>
      oldestUnfinished(owner, (entry) => entry.workspaceId === workspaceId),
    descendsFrom(sessionId, ancestorId) {
      let id: string | undefined = sessionId;
      while (id !== undefined && id !== ancestorId) id = index.byId.get(id)?.parentId;
      return id !== undefined;
    },
    sessionsIn: (owner, directory) =>
      unfinished(owner)
        .filter(startedIn(directory))
        .map(({ sessionId }) => sessionId),
    isUnfinished(sessionId) {
      const entry = index.byId.get(sessionId);
      return entry !== undefined && !isFinished(entry.lifecycle);
    },
    workspaceIn: (owner, directory) =>
      workspaces()
        .list(owner)
        .find(({ journal }) => isWithin(journal.state.path, directory))?.id,
    firstExposure(owner, { top, commonDir }) {
      const recorded = workspaces().exposure.firstExposure(owner, top, commonDir);
      // Agents and worktrees that an earlier release created have no exposure record, so they are
      // checked too.
      const overlaps = (directory: string): boolean =>
        isWithin(directory, top) || isWithin(top, directory);
      const agentId = oldestUnfinished(
        owner,
        ({ kind, cwd }) => kind === 'agent' && cwd !== undefined && overlaps(realPath(cwd)),
      );
      return workspaces()
        .list(owner)
        .flatMap((workspace) => workspace.rows('worktrees'))
        .filter((worktree) => worktree.commonDir === commonDir)
        .reduce(
          (earliest, { createdAt }) => Math.min(earliest, createdAt),
          Math.min(recorded, index.byId.get(agentId ?? '')?.createdAt ?? Infinity),
        );
    },
  };
}

export function workspaceProcedures(
  workspaces: Pick<Workspaces, 'get' | 'uploads' | 'recovered'>,
): WorkspaceProcedures {
  return {
    resolvePins: (owner, workspaceId, pins) =>
      pins.map((pin) => resolvePin(workspaces.get(owner, workspaceId), pin)),
    requireWorkspace: (owner, workspaceId) => workspaces.get(owner, workspaceId).requireUsable(),
    async checkpointTurn(owner, workspaceId, worktreeId, boundary) {
      await workspaces.recovered;
      return checkpointTurn(workspaces.get(owner, workspaceId), worktreeId, boundary);
    },
    upload: (owner, root, params) => workspaces.uploads.write(owner, root, params),
    uploadStatus: (owner, uploadId, root) => workspaces.uploads.status(owner, uploadId, root),
  };
}
