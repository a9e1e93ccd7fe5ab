// Looks up workspaces: checks what this node has, and handles `workspace.list` across all nodes.
import type { Responder } from '../../bus/commands.js';
import type { Settings } from '../../config/settings.js';
import { codeOf } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { Workspace } from '../../protocol/workspace.js';
import { openDirectoryScope } from '../../workspace/directories.js';
import type { Workspaces } from '../../workspace/workspaces.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { WorkspaceQuery } from '../cluster/peer-protocol.js';

/** Sorts after every position, since positions begin with a digit. */
const FIRST_PAGE = '~';

/** A workspace's position in a list, which is also the page token. Positions sort as strings. */
function positionOf({ createdAt, workspaceId }: Workspace): string {
  return `${String(createdAt).padStart(15, '0')}-${workspaceId}`;
}

function newestFirst(a: Workspace, b: Workspace): number {
  return positionOf(a) < positionOf(b) ? 1 : -1;
}

interface WorkspaceLookupDeps {
  settings: Settings;
  workspaces: Pick<Workspaces, 'list' | 'find' | 'findByKey' | 'uploads'>;
  peerCalls: Pick<PeerCalls, 'gather'>;
}

export class WorkspaceLookup {
  constructor(private readonly deps: WorkspaceLookupDeps) {}

  /** Whether this node has the workspace, upload or directory. */
  async isLocal(
    owner: string,
    { workspaceId, keyHash, uploadId, path = '' }: WorkspaceQuery,
  ): Promise<boolean> {
    const { workspaces, settings } = this.deps;
    if (workspaceId) return workspaces.find(owner, workspaceId) !== undefined;
    if (keyHash) return workspaces.findByKey(owner, keyHash) !== undefined;
    if (uploadId) return (await workspaces.uploads.status(owner, uploadId)) !== undefined;
    try {
      await openDirectoryScope(settings, owner, path);
      return true;
    } catch (error) {
      if (codeOf(error) === 'internal') throw error;
      // The directory is missing, or this owner may not use it.
      return false;
    }
  }

  /** Returns all of this node's workspaces from `page` on, newest first. */
  listLocal(owner: string, page = FIRST_PAGE): Workspace[] {
    return this.deps.workspaces
      .list(owner)
      .map((workspace) => workspace.facts())
      .filter((facts) => positionOf(facts) < page)
      .sort(newestFirst);
  }

  async list(
    owner: string,
    { limit, page }: Parsed<'workspace.list'>,
    responder: Responder,
  ): Promise<Result<'workspace.list'>> {
    const { replies, incomplete } = await this.deps.peerCalls.gather('workspaces', { owner, page });
    // The merged list is complete only as far back as every truncated reply is.
    const [through] = replies
      .flatMap(({ value }) => (value.truncated ? value.workspaces.slice(-1) : []))
      .sort(newestFirst);
    const remote = replies.flatMap(({ value }) => value.workspaces);
    const merged = [...this.listLocal(owner, page), ...remote]
      .filter((facts) => !through || positionOf(facts) >= positionOf(through))
      .sort(newestFirst);
    return responder.fit(limit, (size) => {
      const last = merged.length > size ? merged[size - 1] : through;
      return {
        workspaces: merged.slice(0, size),
        nextPage: last && positionOf(last),
        incomplete: incomplete || undefined,
      };
    });
  }
}
