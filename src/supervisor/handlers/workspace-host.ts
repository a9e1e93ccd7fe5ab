// What a node's workspaces and its sessions need to know of each other.
import type { WorkspaceProcedures } from '../../agent/agent-host.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isWithin, realPath } from '../../system/paths.js';
import { resolvePin } from '../../workspace/extensions/settings.js';
import type { WorkspaceHost } from '../../workspace/host.js';
import type { NodeParts } from '../node-parts.js';
import type { IndexEntry } from '../shard/shard-contract.js';

export function workspaceHost(parts: NodeParts): WorkspaceHost {
  const { node, settings, layout, log, disk, index } = parts;
  const unfinished = (owner: string): IndexEntry[] =>
    index.list(
      owner,
      { lifecycle: ['created', 'running'], archiveState: 'all', limit: Infinity },
      Infinity,
    );
  const oldest = (owner: string, fits: (entry: IndexEntry) => boolean): string | undefined =>
    unfinished(owner).findLast(fits)?.sessionId;
  const startedIn =
    (directory: string) =>
    ({ cwd }: IndexEntry): boolean =>
      cwd !== undefined && isWithin(realPath(cwd), directory);
  return {
    ...{ node, settings, layout, log, disk },
    hasSession: (sessionId) => index.byId.has(sessionId),
    sessionUsing: (owner, workspaceId) => oldest(owner, (each) => each.workspaceId === workspaceId),
    sessionIn: (owner, directory) => oldest(owner, startedIn(directory)),
    sessionsIn: (owner, directory) =>
      unfinished(owner)
        .filter(startedIn(directory))
        .map(({ sessionId }) => sessionId),
    isUnfinished(sessionId) {
      const entry = index.byId.get(sessionId);
      return entry !== undefined && !isFinished(entry.lifecycle);
    },
    workspaceIn: (owner, directory) =>
      parts.workspaces.list(owner).find(({ journal }) => isWithin(journal.state.path, directory))
        ?.id,
    firstExposure(owner, { top, commonDir }) {
      const recorded = parts.workspaces.exposure.firstExposure(owner, top, commonDir);
      // The agents and worktrees of an earlier release are in no such record.
      const overlaps = (directory: string): boolean =>
        isWithin(directory, top) || isWithin(top, directory);
      const agentId = oldest(
        owner,
        ({ kind, cwd }) => kind === 'agent' && cwd !== undefined && overlaps(realPath(cwd)),
      );
      return parts.workspaces
        .list(owner)
        .flatMap((workspace) => workspace.rows('worktrees'))
        .filter((worktree) => worktree.commonDir === commonDir)
        .reduce(
          (first, { createdAt }) => Math.min(first, createdAt),
          Math.min(recorded, index.byId.get(agentId ?? '')?.createdAt ?? Infinity),
        );
    },
  };
}

export function workspaceProcedures({ workspaces }: NodeParts): WorkspaceProcedures {
  return {
    resolvePins: (owner, workspaceId, pins) =>
      pins.map((pin) => resolvePin(workspaces.get(owner, workspaceId), pin)),
    requireWorkspace: (owner, workspaceId) => workspaces.get(owner, workspaceId).requireUsable(),
    upload: (owner, root, params) => workspaces.uploads.write(owner, root, params),
    uploadStatus: (owner, uploadId, root) => workspaces.uploads.status(owner, uploadId, root),
  };
}
