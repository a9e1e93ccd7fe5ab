// The `workspace.*` methods.
import * as z from 'zod';
import { count, method, name, positive, systemText, target } from './method.js';
import { largeBytes } from './prompt.js';
import { range } from './session.js';
import { bytes } from './bytes.js';
import { sha256 } from './text.js';
import { fileEntry, relativePath, upload, workspace, workspaceId, worktree } from './workspace.js';
import { cwdRelative, knownRevision, restricted, unchanged } from './worktree-params.js';

const absolutePath = systemText.max(4096).regex(/^(?:\/|~(?:\/|$))/, 'must be absolute');
const page = z.string().max(8192).optional().describe('The `nextPage` of the previous call.');
const nextPage = z.string().optional();

const node = name
  .optional()
  .describe('The node to use. Defaults to the only node that has the directory.');

/** The params that select the directory that a file method works in. */
const scope = {
  sessionId: target.sessionId.optional().describe("Uses this agent session's directory."),
  workspaceId: workspaceId
    .optional()
    .describe("Uses this workspace's directory, instead of a session's."),
  cwdRelative,
};

const peek = z
  .boolean()
  .optional()
  .describe('Rejects the call if the session is not bound to a workspace.');
const scopeRevision = z
  .string()
  .describe("Identifies the directory itself. It does not change with the directory's contents.");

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
      'Creates a workspace from a new empty directory, a subdirectory of another workspace, or an existing directory. Registering the same directory and name again returns the same workspace.',
    effect: 'create',
    params: {
      displayName: z.string().trim().min(1).max(256),
      path: absolutePath.optional().describe('The directory to register.'),
      node: node.describe(
        "The workspace's node. Defaults to the only node that has `path`, or to the least loaded node.",
      ),
      sourceWorkspaceId: workspaceId.optional(),
      cwdRelative: relativePath
        .optional()
        .describe('The subdirectory of the source workspace to use.'),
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
      incomplete: z
        .boolean()
        .optional()
        .describe('Set if a node did not respond, so its workspaces are missing.'),
    },
  }),

  'workspace.get': method({
    summary: 'Returns a workspace.',
    effect: 'query',
    params: { workspaceId },
    result: { workspace },
  }),

  'workspace.remove': method({
    summary:
      'Unregisters a workspace and removes its extensions. Its files are left in place. The workspace must have no unfinished sessions and no worktrees.',
    effect: 'relief',
    params: { workspaceId },
    result: {},
  }),

  'workspace.repair': method({
    summary:
      'Rebuilds the record of a `damaged` workspace from what is still readable. It does nothing to an undamaged workspace.',
    effect: 'relief',
    params: { workspaceId },
    result: {
      workspace,
      worktrees: z.array(worktree),
      keptIn: z
        .string()
        .optional()
        .describe('The directory in which the damaged files were saved.'),
    },
  }),

  'workspace.directories': method({
    summary: 'Lists the subdirectories of a directory, for a directory picker.',
    effect: 'query',
    hasSideEffects: ['path'],
    params: {
      workspaceId: workspaceId.optional(),
      cwdRelative,
      path: absolutePath
        .optional()
        .describe("Any directory within the operator's roots, instead of a workspace."),
      node,
      restricted,
    },
    result: {
      root: z.string().describe("The workspace's path, or `path` with symbolic links resolved."),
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
      'Checks whether a directory could be registered as a workspace. Fails with the same errors as `workspace.create`.',
    effect: 'query',
    hasSideEffects: true,
    params: { path: absolutePath, node },
    result: { node: z.string(), canonicalPath: z.string(), platform: z.string() },
  }),

  'workspace.files': method({
    summary: 'Lists a directory, or searches the whole tree under it by file name.',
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
        .describe(
          'Searches for names that contain this text, ignoring case. If the text contains `/`, it is matched against the path.',
        ),
      limit: positive.max(5000).default(500),
      page,
      knownRevision,
      peek,
      restricted,
    },
    result: {
      scopeRevision,
      directory: z.string(),
      revision: z
        .string()
        .optional()
        .describe('Changes when an entry is added, removed or renamed. A search has none.'),
      unchanged,
      entries: z
        .array(fileEntry)
        .describe(
          'The entries, sorted by name. A search may return an empty page and still have a `nextPage`.',
        ),
      truncated: z.boolean().describe('Whether there is a `nextPage`.'),
      incomplete: z
        .boolean()
        .optional()
        .describe('Set if the search skipped entries more than 64 directories deep.'),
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
      format: z
        .enum(['text', 'raw'])
        .default('text')
        .describe('The format of the result. `text` works only for UTF-8 files.'),
      offset: count.default(0),
      maxBytes: positive
        .optional()
        .describe('The most bytes to return. `limits.read` is both the default and the maximum.'),
      knownRevision,
      peek,
      restricted,
    },
    result: {
      scopeRevision,
      path: z.string(),
      name: z.string(),
      realPath: z
        .string()
        .optional()
        .describe('The path of the file that was read, if `path` goes through a symbolic link.'),
      revision: z
        .string()
        .describe('Changes when the file does. Pages with the same revision belong together.'),
      unchanged,
      mimeType: z.string(),
      text: z.string().optional(),
      data: bytes.optional().describe('With `raw`, the bytes that were read.'),
      range,
      truncated: z.boolean().describe('Whether the file continues after `range.end`.'),
      byteLength: z.number().describe('The size of the whole file.'),
      sha256: z
        .string()
        .optional()
        .describe(
          'The SHA-256 of the whole file. Returned only at offset 0, for files of up to 256 MiB.',
        ),
    },
    check: checkScope,
  }),

  'workspace.upload': method({
    summary: 'Writes a file atomically, creating its parent directories.',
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
        .describe(
          'Identifies the upload, so that a retry writes nothing. By default it is derived from `idempotencyKey`.',
        ),
      expectedScopeRevision: z
        .string()
        .max(128)
        .optional()
        .describe("The call is rejected if the directory's `scopeRevision` differs."),
      sha256: sha256
        .optional()
        .describe('The call is rejected unless this is the SHA-256 of `data`.'),
      overwrite: z.boolean().default(true).describe('Whether to replace an existing file.'),
    },
    result: upload.shape,
    check: checkScope,
  }),

  'workspace.uploadStatus': method({
    summary:
      'Returns an upload from the last 24 hours, waiting for it if it is in progress. Fails with `not_found` if the upload wrote nothing.',
    effect: 'query',
    validWhen: 'healthy',
    params: { uploadId: name, ...scope, restricted },
    result: { ...upload.shape, state: z.enum(['completed']) },
    check: (params) =>
      (params.sessionId ?? params.workspaceId ?? params.cwdRelative) === undefined
        ? undefined
        : checkScope(params),
  }),
};
