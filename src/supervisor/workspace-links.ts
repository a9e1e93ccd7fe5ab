// What a node's workspaces and its sessions need to know of each other.
import type { WorkspaceProcedures } from '../agent/agent-host.js';
import { resolvePin } from '../workspace/extensions/settings.js';
import type { WorkspaceHost } from '../workspace/host.js';
import type { NodeParts } from './node-parts.js';

export function workspaceHost({
  node,
  settings,
  layout,
  log,
  disk,
  index,
}: NodeParts): WorkspaceHost {
  return {
    ...{ node, settings, layout, log, disk },
    hasSession: (sessionId) => index.byId.has(sessionId),
    userOf: (owner, workspaceId, worktreeId) =>
      index
        .list(
          owner,
          { workspaceId, lifecycle: ['created', 'running'], archiveState: 'all', limit: Infinity },
          Infinity,
        )
        .findLast((each) => each.worktreeId === (worktreeId ?? each.worktreeId))?.sessionId,
  };
}

export function workspaceProcedures({ workspaces }: NodeParts): WorkspaceProcedures {
  return {
    resolvePins: (owner, workspaceId, pins) =>
      pins.map((pin) => resolvePin(workspaces.get(owner, workspaceId), pin)),
    upload: (owner, root, params) => workspaces.uploads.write(owner, root, params),
    uploadStatus: (owner, uploadId, root) => workspaces.uploads.status(owner, uploadId, root),
  };
}
