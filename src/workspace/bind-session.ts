// Binds a new session to a workspace: resolves its directory and its extensions, and creates its
// worktree.
import type { Call, CreatingMethod } from '../protocol/methods.js';
import type { Binding } from '../store/description.js';
import { resolvePin, type PinnedExtension } from './extensions/settings.js';
import { checkRelative } from './scope.js';
import { prepareWorktree, type WorktreeWorkspace } from './worktrees/worktrees.js';

export interface BoundSession {
  binding: Binding;
  cwd: string;
  pinned: PinnedExtension[];
  /**
   * Call this once it is known whether the session was created. If not, the worktree is discarded.
   */
  settle(created: boolean): Promise<void>;
}

export async function bindSession(
  workspace: WorktreeWorkspace,
  sessionId: string,
  call: Call<CreatingMethod>,
): Promise<BoundSession> {
  const scope = workspace.scope();
  const cwdRelative = checkRelative(call.params.cwdRelative ?? '.');
  const binding = { workspace: { workspaceId: workspace.id, cwdRelative }, root: scope.root };
  const { root: cwd } = await scope.subdirectory(cwdRelative);
  const agent = call.method === 'agent.create' ? call.params : undefined;
  const pinned = (agent?.extensionPins ?? []).map((pin) => resolvePin(workspace, pin));
  if (!agent?.worktree) return { binding, cwd, pinned, settle: async () => {} };

  const { record, ...prepared } = await prepareWorktree(workspace, sessionId, agent);
  const { id, path, branch, baseCommit, commonDir } = record;
  const worktree = { id, path, branch, baseCommit };
  return { binding: { ...binding, worktree, root: path, commonDir }, pinned, ...prepared };
}
