// The methods about a workspace, which the main thread of the workspace's node answers.
import type { Responder } from '../../bus/commands.js';
import type { Call, MethodName, Parsed, Result } from '../../protocol/methods.js';
import type { Workspace } from '../../protocol/workspace.js';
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
import { trustSettings } from '../../workspace/worktrees/settings/grant-trust.js';
import { worktreeOptions } from '../../workspace/worktrees/repository.js';
import { diffWorktree } from '../../workspace/worktrees/diff.js';
import {
  cleanUpWorktree,
  worktreeFacts,
  inspectWorktree,
  existingWorktrees,
  requireWorktree,
} from '../../workspace/worktrees/worktrees.js';
import { keyOf } from '../routing/admission.js';
import type { Holder } from '../cluster/workspace-locator.js';
import { storeOwnBlob } from './agent-listings.js';
import type { NodeParts } from '../node-parts.js';

export type WorkspaceMethod =
  | Exclude<MethodName & `${'workspace' | 'worktree' | 'extension'}.${string}`, 'workspace.list'>
  | 'blob.put';

/** With a `sessionId`, those that take one are that session's. */
export function isWorkspaceCall(call: Call): call is Call<WorkspaceMethod> {
  if ('sessionId' in call.params && call.params.sessionId !== undefined) return false;
  if (call.method === 'blob.put') return call.params.workspaceId !== undefined;
  return /^(?:workspace\.(?!list$)|worktree\.|extension\.)/.test(call.method);
}

export function holderOf(
  { workspaceLocator: locator }: NodeParts,
  owner: string,
  call: Call<WorkspaceMethod>,
): Promise<Holder> {
  const { method, params } = call;
  if (method === 'workspace.create') return locator.forNew(owner, params, keyOf(call));
  if ('workspaceId' in params && params.workspaceId)
    return locator.find(owner, { workspaceId: params.workspaceId });
  if (method === 'workspace.uploadStatus')
    return locator.find(owner, { uploadId: params.uploadId });
  return locator.ofDirectory(
    owner,
    method === 'workspace.directories' || method === 'workspace.checkDirectory' ? params : {},
  );
}

export async function answerWorkspaceCall(
  parts: NodeParts,
  owner: string,
  call: Call<WorkspaceMethod>,
  responder: Responder,
): Promise<object> {
  const { workspaces, settings, node, jobs } = parts;
  const { method, params } = call;
  const { workspaceId = '', cwdRelative, restricted } = Object(params);
  const workspace = (): ReturnType<typeof workspaces.get> => workspaces.get(owner, workspaceId);
  const whole = (): Scope => {
    const all = workspace().scope();
    return restricted ? all.withFilter(new ViewerFilter(workspace(), all.root)) : all;
  };
  const scope = (): Promise<Scope> => whole().subdirectory(cwdRelative);
  const reader: ReadContext = { jobs, owner, fit: (size, build) => responder.fit(size, build) };
  switch (method) {
    case 'workspace.create':
      return workspaces.create(owner, params, keyOf(call));
    case 'workspace.get':
      return { workspace: workspace().facts() };
    case 'workspace.remove':
      return workspaces.remove(owner, call);
    case 'workspace.repair':
      return workspaces.repair(owner, workspaceId);
    case 'workspace.directories':
      return listDirectories(
        reader,
        params.path ? await openDirectoryScope(settings, owner, params.path) : whole(),
        cwdRelative,
      );
    case 'workspace.checkDirectory':
      return {
        node,
        canonicalPath: await workspaces.resolveDirectory(owner, params.path),
        platform: process.platform,
      };
    case 'workspace.files':
      return listEntries(reader, await scope(), params);
    case 'workspace.readFile':
      return readPage(reader, await scope(), params, settings['limits.read']);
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
      workspace();
      return storeOwnBlob(parts, owner, params);
    case 'worktree.options':
      // A hidden directory may be a repository too.
      if (restricted && cwdRelative) await scope();
      return worktreeOptions(workspace(), params);
    case 'worktree.trust':
      return trustSettings(workspace(), call);
    case 'worktree.list':
      workspace().requireUsable();
      return {
        worktrees: existingWorktrees(workspace())
          .map((each) => worktreeFacts(workspace(), each))
          .reverse(),
      };
    case 'worktree.inspect':
      return inspectWorktree(workspace(), params);
    case 'worktree.diff':
      return diffWorktree(
        workspace(),
        requireWorktree(workspace(), params.worktreeId),
        params,
        reader.fit,
      );
    case 'worktree.cleanup':
      return cleanUpWorktree(workspace(), call);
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

function placeOf({ createdAt, workspaceId }: Pick<Workspace, 'createdAt' | 'workspaceId'>): string {
  return `${String(createdAt).padStart(15, '0')}-${workspaceId}`;
}

function newestFirst(a: Workspace, b: Workspace): number {
  return placeOf(a) < placeOf(b) ? 1 : -1;
}

/** All of this node's after `page`, newest first. */
export function ownWorkspaces({ workspaces }: NodeParts, owner: string, page = '~'): Workspace[] {
  return workspaces
    .list(owner)
    .map((each) => each.facts())
    .filter((each) => placeOf(each) < page)
    .sort(newestFirst);
}

export async function listWorkspaces(
  parts: NodeParts,
  owner: string,
  { limit, page }: Parsed<'workspace.list'>,
  responder: Responder,
): Promise<Result<'workspace.list'>> {
  const { answers, incomplete } = await parts.calls.gather('workspaces', { owner, page });
  // A node whose answer was cut may have more that are newer than the others' oldest.
  const [through] = answers
    .flatMap(({ value }) => (value.truncated ? value.workspaces.slice(-1) : []))
    .sort(newestFirst);
  const found = [
    ...ownWorkspaces(parts, owner, page),
    ...answers.flatMap(({ value }) => value.workspaces),
  ]
    .filter((each) => !through || placeOf(each) >= placeOf(through))
    .sort(newestFirst);
  return responder.fit(limit, (size) => {
    const last = found.length > size ? found[size - 1] : through;
    return {
      workspaces: found.slice(0, size),
      nextPage: last && placeOf(last),
      incomplete: incomplete || undefined,
    };
  });
}
