// What a node's workspaces and its sessions need to know of each other.
import type { WorkspaceProcedures } from '../agent/agent-host.js';
import { isWithin, realPath } from '../system/paths.js';
import { resolvePin } from '../workspace/extensions/settings.js';
import type { WorkspaceHost } from '../workspace/host.js';
import type { NodeParts } from './node-parts.js';
import type { IndexEntry } from './shard-contract.js';

export function workspaceHost(parts: NodeParts): WorkspaceHost {
  const { node, settings, layout, log, disk, index } = parts;
  const oldest = (owner: string, fits: (entry: IndexEntry) => boolean): string | undefined =>
    index
      .list(
        owner,
        { lifecycle: ['created', 'running'], archiveState: 'all', limit: Infinity },
        Infinity,
      )
      .findLast(fits)?.sessionId;
  return {
    ...{ node, settings, layout, log, disk },
    hasSession: (sessionId) => index.byId.has(sessionId),
    userOf: (owner, workspaceId) => oldest(owner, (each) => each.workspaceId === workspaceId),
    sessionIn: (owner, folder) =>
      oldest(owner, ({ cwd }) => cwd !== undefined && isWithin(realPath(cwd), folder)),
    workspaceIn: (owner, folder) =>
      parts.workspaces.of(owner).find(({ journal }) => isWithin(journal.state.path, folder))?.id,
    firstAgentIn(owner, top, commonDir) {
      const overlaps = (folder: string): boolean => isWithin(folder, top) || isWithin(top, folder);
      const agentId = oldest(
        owner,
        ({ kind, cwd }) => kind === 'agent' && cwd !== undefined && overlaps(realPath(cwd)),
      );
      return parts.workspaces
        .of(owner)
        .flatMap((workspace) => workspace.rows('worktrees'))
        .filter((worktree) => worktree.commonDir === commonDir)
        .reduce(
          (first, { createdAt }) => Math.min(first, createdAt),
          index.byId.get(agentId ?? '')?.createdAt ?? Infinity,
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
