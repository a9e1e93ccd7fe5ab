// The rows of the table for `workspace.*` and `worktree.*`.
import * as z from 'zod';
import { count, method, name, positive, systemText, target } from './method.js';
import { largeBytes } from './prompt.js';
import { range } from './session.js';
import { bytes } from './bytes.js';
import { sha256 } from './text.js';
import {
  baseRef,
  cleanupBlocker,
  fileEntry,
  relativePath,
  upload,
  workspace,
  workspaceId,
  worktree,
  worktreeId,
} from './workspace.js';

const absolutePath = systemText.max(4096).regex(/^(?:\/|~(?:\/|$))/, 'must be absolute');
const cwdRelative = relativePath.optional().describe('A directory inside the workspace.');
const page = z.string().max(8192).optional().describe('The `nextPage` of the call before.');
const nextPage = z.string().optional();
const oneWorktree = { workspaceId, worktreeId };

const node = name.optional().describe('By default the one node that has that directory.');

/** The directory whose files a call is about. */
const scope = {
  sessionId: target.sessionId.optional().describe("An agent session, for that one's directory."),
  workspaceId: workspaceId.optional().describe('Or else a workspace.'),
  cwdRelative,
};

const peek = z.boolean().optional().describe('Refuse a session that is bound to no workspace.');
const restricted = z
  .boolean()
  .optional()
  .describe(
    "Give only [what a viewer gets](workspaces.md#what-a-viewer-gets). A viewer's token sets it.",
  );
const scopeRevision = z.string().describe('Names the directory, and not its contents.');

const keepBranch = z
  .boolean()
  .default(false)
  .describe('Leave its branch, so that the commits on it are not lost.');

function checkScope(params: Record<string, unknown>): string | undefined {
  if ((params.sessionId === undefined) === (params.workspaceId === undefined))
    return 'give exactly one of sessionId and workspaceId';
  return params.sessionId && params.cwdRelative !== undefined
    ? 'cwdRelative goes only with workspaceId'
    : undefined;
}

export const WORKSPACE_METHODS = {
  'workspace.create': method({
    summary:
      "Makes an empty workspace, takes another's subdirectory, or registers a directory. The same directory and name again give the same workspace.",
    effect: 'create',
    params: {
      displayName: z.string().trim().min(1).max(256),
      path: absolutePath.optional().describe('The directory to register.'),
      node: node.describe('By default the one node that has `path`, or the least loaded.'),
      sourceWorkspaceId: workspaceId.optional(),
      cwdRelative: relativePath.optional().describe('The subdirectory of that workspace to take.'),
    },
    result: { workspace },
    check({ path, node, sourceWorkspaceId, cwdRelative }) {
      if (sourceWorkspaceId === undefined)
        return cwdRelative === undefined ? undefined : 'cwdRelative needs sourceWorkspaceId';
      return (path ?? node) === undefined ? undefined : 'sourceWorkspaceId takes no path or node';
    },
  }),

  'workspace.list': method({
    summary: "Lists the owner's workspaces, newest first.",
    effect: 'query',
    params: { limit: positive.max(1000).default(100), page },
    result: {
      workspaces: z.array(workspace),
      nextPage,
      incomplete: z.boolean().optional().describe("A silent node's are missing."),
    },
  }),

  'workspace.get': method({
    summary: 'Gives a workspace.',
    effect: 'query',
    params: { workspaceId },
    result: { workspace },
  }),

  'workspace.remove': method({
    summary:
      'Forgets a workspace and its extensions, and leaves its files. It must have no unfinished session and no worktree.',
    effect: 'relief',
    params: { workspaceId },
    result: {},
  }),

  'workspace.repair': method({
    summary:
      'Rebuilds the record of a `damaged` workspace from what can still be read. It leaves any other as it is.',
    effect: 'relief',
    params: { workspaceId },
    result: {
      workspace,
      worktrees: z.array(worktree),
      keptIn: z.string().optional().describe('The directory that now has the damaged files.'),
    },
  }),

  'workspace.directories': method({
    summary: 'Lists the directories in a directory, for choosing one.',
    effect: 'query',
    hasSideEffects: ['path'],
    params: {
      workspaceId: workspaceId.optional(),
      cwdRelative,
      path: absolutePath.optional().describe("Or else any directory within the operator's roots."),
      node,
      restricted,
    },
    result: {
      root: z.string().describe("The workspace's path, or `path` without its links."),
      cwdRelative: z.string(),
      directories: z.array(z.object({ name: z.string(), cwdRelative: z.string() })),
      truncated: z.boolean(),
    },
    check({ workspaceId, cwdRelative, path, node }) {
      if ((workspaceId === undefined) === (path === undefined))
        return 'give exactly one of workspaceId and path';
      if (path !== undefined && cwdRelative !== undefined) return 'path takes no cwdRelative';
      return workspaceId && node ? 'workspaceId takes no node' : undefined;
    },
  }),

  'workspace.checkDirectory': method({
    summary:
      'Tells whether a directory could be registered, and fails as `workspace.create` would.',
    effect: 'query',
    hasSideEffects: true,
    params: { path: absolutePath, node },
    result: { node: z.string(), canonicalPath: z.string(), platform: z.string() },
  }),

  'workspace.files': method({
    summary: 'Lists a directory, or searches the names in all that is under it.',
    effect: 'query',
    validWhen: 'healthy',
    slow: true,
    notForSharing: true,
    params: {
      ...scope,
      directory: relativePath.default('.'),
      query: z
        .string()
        .max(256)
        .optional()
        .describe('Text that the name holds, in any case. With a `/` in it, that the path holds.'),
      limit: positive.max(5000).default(500),
      page,
      peek,
      restricted,
    },
    result: {
      scopeRevision,
      directory: z.string(),
      entries: z.array(fileEntry).describe('By name. A search may give an empty page, and go on.'),
      truncated: z.boolean().describe('There is a `nextPage`.'),
      incomplete: z
        .boolean()
        .optional()
        .describe('The search left out what is over 64 directories deep.'),
      nextPage,
    },
    check: checkScope,
  }),

  'workspace.readFile': method({
    summary: 'Reads a file, or a page of a large one.',
    effect: 'query',
    validWhen: 'healthy',
    slow: true,
    notForSharing: true,
    params: {
      ...scope,
      path: relativePath.min(1),
      format: z.enum(['text', 'raw']).default('text').describe('`text` is for UTF-8 only.'),
      offset: count.default(0),
      maxBytes: positive.optional().describe('At most, and by default, one read.'),
      peek,
      restricted,
    },
    result: {
      scopeRevision,
      path: z.string(),
      name: z.string(),
      mimeType: z.string(),
      text: z.string().optional(),
      data: bytes.optional().describe('With `raw`.'),
      range,
      truncated: z.boolean().describe('There is more, from `range.end` on.'),
      byteLength: z.number().describe('Of the whole file.'),
      sha256: z.string().optional().describe('Likewise: at offset 0, for up to 256 MiB.'),
    },
    check: checkScope,
  }),

  'workspace.upload': method({
    summary: 'Writes a file, whole or not at all. The directories on its path are made.',
    effect: 'change',
    validWhen: 'open',
    slow: true,
    takesBlobs: true,
    params: {
      ...scope,
      path: relativePath.min(1),
      data: largeBytes,
      uploadId: name
        .optional()
        .describe('A repeat writes nothing. By default one is made of `idempotencyKey`.'),
      expectedScopeRevision: z.string().max(128).optional().describe('Refused if it is another.'),
      sha256: sha256.optional().describe("Refused unless it is the data's."),
      overwrite: z.boolean().default(true).describe('Whether a file of that name is replaced.'),
    },
    result: upload.shape,
    check: checkScope,
  }),

  'workspace.uploadStatus': method({
    summary:
      'Tells of an upload of the last day, once it is over. One that wrote nothing is `not_found`.',
    effect: 'query',
    validWhen: 'healthy',
    params: { uploadId: name, ...scope, restricted },
    result: { ...upload.shape, state: z.enum(['completed']) },
    check: (params) =>
      (params.sessionId ?? params.workspaceId ?? params.cwdRelative) === undefined
        ? undefined
        : checkScope(params),
  }),

  'worktree.options': method({
    summary: 'Tells whether a worktree can be made there, and from what.',
    effect: 'query',
    slow: true,
    params: { workspaceId, cwdRelative, baseRef: baseRef.optional(), restricted },
    result: {
      supported: z.boolean(),
      reason: z.string().optional().describe('Why not.'),
      baseCommit: z.string().optional(),
      currentBranch: z.string().optional(),
      branches: z.array(z.string()).describe('The 500 with the newest commits.'),
      untrusted: z
        .array(z.string())
        .optional()
        .describe("The keys of git's settings that are not used until `worktree.trust`."),
    },
  }),

  'worktree.trust': method({
    summary:
      "Trusts the repository's git settings and post-checkout hook as they are now, with the files that they name.",
    effect: 'change',
    slow: true,
    params: {
      workspaceId,
      cwdRelative,
      dryRun: z.boolean().optional().describe('Only list the changes.'),
      expectedRevision: z
        .string()
        .max(128)
        .optional()
        .describe("A dry run's `revision`, so that only what was reviewed is trusted."),
    },
    result: {
      repository: z.string().describe('Its top directory.'),
      revision: z.string(),
      changes: z
        .array(z.object({ key: z.string(), value: z.string(), files: z.array(z.string()) }))
        .describe('The settings that run a command or steer a download, and were not trusted.'),
    },
  }),

  'worktree.list': method({
    summary: "Lists a workspace's worktrees that have not been removed, newest first.",
    effect: 'query',
    params: { workspaceId },
    result: { worktrees: z.array(worktree) },
  }),

  'worktree.inspect': method({
    summary: 'Gives a worktree, and whether `worktree.cleanup` would remove it.',
    effect: 'query',
    slow: true,
    params: { ...oneWorktree, keepBranch, restricted },
    result: {
      worktree,
      canCleanup: z.boolean(),
      cleanupBlocker: cleanupBlocker.optional(),
      reason: z.string().optional().describe('The same in words, with the remedy.'),
    },
  }),

  'worktree.diff': method({
    summary: 'Gives all the work since its base commit: committed, uncommitted and untracked.',
    effect: 'query',
    slow: true,
    params: {
      ...oneWorktree,
      path: relativePath.min(1).optional().describe('Only this file or directory.'),
      offset: count.default(0).describe('In the patch: the `nextOffset` of the call before.'),
      expectedRevision: z
        .string()
        .max(128)
        .optional()
        .describe("That call's `revision`, so that the pages are of one patch."),
      format: z
        .enum(['text', 'raw'])
        .default('text')
        .describe('`raw` gives the page as `data`, and an empty `patch`.'),
      restricted,
    },
    result: {
      baseCommit: z.string(),
      revision: z.string(),
      files: z
        .array(
          z.object({
            path: z.string(),
            status: z.enum(['added', 'modified', 'deleted']),
            additions: z.number().optional().describe('Absent for a binary file.'),
            deletions: z.number().optional(),
          }),
        )
        .describe('At offset 0: the first 1,000.'),
      fileCount: z.number(),
      patch: z
        .string()
        .describe(
          "In git's format, with paths from the worktree's top. Bytes that are not UTF-8 become U+FFFD.",
        ),
      data: bytes.optional().describe('With `raw`.'),
      nextOffset: z.number().optional(),
      truncated: z.boolean().describe('The patch is over 32 MiB, and is cut. Give `path`.'),
    },
  }),

  'worktree.cleanup': method({
    summary:
      'Removes a worktree and its branch. While any work would be lost it is `invalid_lifecycle`, with `details.cleanupBlocker`.',
    effect: 'relief',
    slow: true,
    params: { ...oneWorktree, keepBranch },
    result: { worktree },
  }),
};
