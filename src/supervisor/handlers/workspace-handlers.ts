// Handles the methods about one workspace. They run on the main thread of the node that has the
// workspace.
import type { Responder } from '../../bus/commands.js';
import type { Settings } from '../../config/settings.js';
import type { JobPool } from '../../jobs/job-pool.js';
import type { Call, MethodName } from '../../protocol/methods.js';
import {
  getExtension,
  listExtensions,
  publishExtension,
  removeExtension,
} from '../../workspace/extensions/packages.js';
import { saveSettings, getSettings } from '../../workspace/extensions/settings.js';
import { openDirectoryScope } from '../../workspace/directories.js';
import {
  listEntries,
  listDirectories,
  readPage,
  type ReadContext,
} from '../../workspace/read-files.js';
import type { Scope } from '../../workspace/scope.js';
import { noSuchUpload } from '../../workspace/uploads.js';
import { ViewerFilter } from '../../workspace/viewer-filter.js';
import type { Workspaces } from '../../workspace/workspaces.js';
import { trustSettings } from '../../workspace/worktrees/settings/grant-trust.js';
import { worktreeOptions } from '../../workspace/worktrees/worktree-options.js';
import { diffWorktree } from '../../workspace/worktrees/diff.js';
import { cleanUpWorktree, inspectWorktree } from '../../workspace/worktrees/cleanup.js';
import { existingWorktrees, requireWorktree } from '../../workspace/worktrees/worktree-rows.js';
import { worktreeFacts } from '../../workspace/worktrees/worktrees.js';
import {
  changeComments,
  describeReview,
  markReviewed,
  revertWorktree,
} from '../../workspace/review/review-handlers.js';
import { startShipment, waitForShipment } from '../../workspace/ship/ship-handlers.js';
import type { WorkspaceLocator, WorkspaceNode } from '../cluster/workspace-locator.js';
import { creationKeyOf } from '../routing/check-call.js';
import type { BlobHandler } from './blob-handler.js';

export type WorkspaceMethod =
  | Exclude<MethodName & `${'workspace' | 'worktree' | 'extension'}.${string}`, 'workspace.list'>
  | 'blob.put';

/**
 * Some of these methods also accept a `sessionId`. The router has already sent such calls to the
 * session.
 */
export function isWorkspaceCall(call: Call): call is Call<WorkspaceMethod> {
  if (call.method === 'blob.put') return call.params.workspaceId !== undefined;
  return /^(?:workspace\.(?!list$)|worktree\.|extension\.)/.test(call.method);
}

interface WorkspaceHandlersDeps {
  node: string;
  settings: Settings;
  workspaces: Workspaces;
  jobs: JobPool;
  workspaceLocator: WorkspaceLocator;
  blobHandler: Pick<BlobHandler, 'putLocally'>;
}

export class WorkspaceHandlers {
  constructor(private readonly deps: WorkspaceHandlersDeps) {}

  /** Returns the node that must handle the call. */
  locate(owner: string, call: Call<WorkspaceMethod>): Promise<WorkspaceNode> {
    const { workspaceLocator } = this.deps;
    const { method, params } = call;
    if (method === 'workspace.create')
      return workspaceLocator.chooseForCreation(owner, params, creationKeyOf(call));
    if ('workspaceId' in params && params.workspaceId)
      return workspaceLocator.find(owner, { workspaceId: params.workspaceId });
    if (method === 'workspace.uploadStatus')
      return workspaceLocator.find(owner, { uploadId: params.uploadId });
    const hasPath = method === 'workspace.directories' || method === 'workspace.checkDirectory';
    return workspaceLocator.findDirectory(owner, hasPath ? params : {});
  }

  /** Handles a call about one of this node's workspaces. */
  async handle(owner: string, call: Call<WorkspaceMethod>, responder: Responder): Promise<object> {
    const { workspaces, settings, node, jobs, blobHandler } = this.deps;
    const { method, params } = call;
    // Most of the methods have these params. `restricted` is set for a viewer, from whom some files
    // are hidden.
    const { workspaceId = '', cwdRelative, restricted } = Object(params);
    const workspace = (): ReturnType<typeof workspaces.get> => workspaces.get(owner, workspaceId);
    const rootScope = (): Scope => {
      const unfiltered = workspace().scope();
      return restricted
        ? unfiltered.withFilter(new ViewerFilter(workspace(), unfiltered.root))
        : unfiltered;
    };
    const scope = (): Promise<Scope> => rootScope().subdirectory(cwdRelative);
    const readContext: ReadContext = {
      jobs,
      owner,
      fit: (size, build) => responder.fit(size, build),
    };
    switch (method) {
      case 'workspace.create':
        return workspaces.create(owner, params, creationKeyOf(call));
      case 'workspace.get':
        return { workspace: workspace().facts() };
      case 'workspace.remove':
        return workspaces.remove(owner, call);
      case 'workspace.repair':
        return workspaces.repair(owner, workspaceId);
      case 'workspace.directories':
        return listDirectories(
          readContext,
          params.path ? await openDirectoryScope(settings, owner, params.path) : rootScope(),
          cwdRelative,
        );
      case 'workspace.checkDirectory':
        return {
          node,
          canonicalPath: await workspaces.resolveDirectory(owner, params.path),
          platform: process.platform,
        };
      case 'workspace.files':
        return listEntries(readContext, await scope(), params);
      case 'workspace.readFile':
        return readPage(readContext, await scope(), params, settings['limits.read']);
      case 'workspace.upload':
        return workspaces.uploads.write(owner, (await scope()).root, params);
      case 'workspace.uploadStatus': {
        const status = await workspaces.uploads.status(
          owner,
          params.uploadId,
          workspaceId ? (await scope()).root : undefined,
          restricted,
        );
        if (status) return status;
        throw noSuchUpload(params.uploadId);
      }
      case 'blob.put':
        // Throws if the workspace does not exist.
        workspace();
        return blobHandler.putLocally(owner, params);
      case 'worktree.options':
        // Throws if the directory is hidden from viewers. Such a directory may be a repository too.
        if (restricted && cwdRelative) await scope();
        return worktreeOptions(workspace(), params);
      case 'worktree.trust':
        return trustSettings(workspace(), call);
      case 'worktree.list':
        workspace().requireUsable();
        return {
          worktrees: existingWorktrees(workspace())
            .map((worktree) => worktreeFacts(workspace(), worktree))
            .reverse(),
        };
      case 'worktree.inspect':
        return inspectWorktree(workspace(), params);
      case 'worktree.diff':
        return diffWorktree(
          workspace(),
          requireWorktree(workspace(), params.worktreeId),
          params,
          readContext.fit,
        );
      case 'worktree.cleanup':
        return cleanUpWorktree(workspace(), call);
      case 'worktree.review':
        return describeReview(workspace(), params);
      case 'worktree.revert':
        return revertWorktree(workspace(), call);
      case 'worktree.markReviewed':
        return markReviewed(workspace(), params);
      case 'worktree.comment':
        return changeComments(workspace(), call);
      case 'worktree.commit':
      case 'worktree.merge':
      case 'worktree.update':
      case 'worktree.push':
        return startShipment(workspace(), call);
      case 'worktree.shipment':
        return waitForShipment(workspace(), params);
      case 'extension.publish':
        return publishExtension(workspace(), call);
      case 'extension.list':
        return listExtensions(workspace());
      case 'extension.get':
        return getExtension(workspace(), params);
      case 'extension.settings':
        return getSettings(workspace(), params.extensionId);
      case 'extension.saveSettings':
        return saveSettings(workspace(), call);
      case 'extension.remove':
        return removeExtension(workspace(), call);
    }
  }
}
