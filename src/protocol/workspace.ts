// The schemas for workspaces, their files and their worktrees.
import * as z from 'zod';
import { systemText } from './text.js';

function idSchema(prefix: string, what: string): z.ZodString {
  return z.string().regex(new RegExp(`^${prefix}_[0-9a-f]{32}$`), `must be ${what}'s id`);
}

export const workspaceId = idSchema('ws', 'a workspace');
export const worktreeId = idSchema('wt', 'a worktree');

/** Not checked for `..` here: the node rejects such paths with `path_outside_workspace`. */
export const relativePath = systemText.max(4096);

export const baseRef = systemText
  .min(1)
  .max(1024)
  .refine((ref) => !ref.startsWith('-'), 'must not begin with "-"')
  .describe("The branch, tag or commit to start from. Defaults to the repository's HEAD.");

export const workspace = z.object({
  workspaceId: z.string(),
  displayName: z.string(),
  node: z.string(),
  path: z.string().describe("The workspace's directory, with symbolic links resolved."),
  state: z
    .enum(['ready', 'missing', 'damaged'])
    .describe(
      "`missing` means that the workspace's directory is gone. `damaged` means that Holdfast's record of the workspace can't be read.",
    ),
  damage: z
    .string()
    .optional()
    .describe('If the state is `damaged`, the affected file and what is wrong with it.'),
  createdAt: z.number(),
});
export type Workspace = z.infer<typeof workspace>;

export const fileEntry = z.object({
  path: z
    .string()
    .describe(
      "The entry's path, relative to the session's or workspace's directory that the call selects.",
    ),
  name: z.string(),
  kind: z.enum(['file', 'directory', 'symlink', 'other']),
});
export type FileEntry = z.infer<typeof fileEntry>;

export const upload = z.object({
  scopeRevision: z.string(),
  uploadId: z.string(),
  path: z.string(),
  sizeBytes: z.number(),
  sha256: z.string(),
});
export type Upload = z.infer<typeof upload>;

export const branchName = systemText
  .min(1)
  .max(1024)
  .refine((name) => !name.startsWith('-'), 'must not begin with "-"');

export const shipment = z.object({
  shipmentId: z.string(),
  action: z.enum(['commit', 'merge', 'update', 'push']),
  state: z.enum(['running', 'completed', 'failed']),
  baseBranch: z.string().optional().describe('The branch to merge into, or to update from.'),
  remote: z.string().optional().describe('The remote to push to.'),
  sessionId: z
    .string()
    .optional()
    .describe(
      "The terminal in which git is running, and where it asks its questions. After a failure, the terminal with all of git's output.",
    ),
  commit: z
    .string()
    .optional()
    .describe("Once completed: the base branch's commit after a merge, or else the worktree's."),
  upToDate: z.boolean().optional().describe('Set if there was nothing to do.'),
  output: z.string().optional().describe('The end of what git and its hooks printed.'),
  warning: z.string().optional(),
  failure: z
    .object({
      cause: z
        .enum(['conflict', 'dirty_checkout', 'refused', 'git_failed'])
        .describe("`refused` means that the worktree's state does not allow the action."),
      message: z.string(),
      files: z.array(z.string()).describe('The first 100 files that are at fault.'),
    })
    .optional(),
});
export type Shipment = z.infer<typeof shipment>;

export const worktree = z.object({
  id: z.string(),
  sessionId: z.string().describe('The session that the worktree was created for.'),
  workspaceId: z.string(),
  path: z.string(),
  branch: z.string(),
  baseCommit: z.string(),
  baseBranch: z.string().optional().describe('The branch that the worktree came from, if any.'),
  mergedAs: z
    .string()
    .optional()
    .describe("The base branch's commit after the last `worktree.merge` that had work."),
  state: z
    .enum(['preparing', 'ready', 'missing', 'removing', 'removed'])
    .describe(
      "`missing` means that something other than Holdfast removed the worktree's directory.",
    ),
  warning: z
    .string()
    .optional()
    .describe(
      'Set if a git filter is not installed, the post-checkout hook was not run, or an included file was not copied.',
    ),
  createdAt: z.number(),
});
export type Worktree = z.infer<typeof worktree>;

export const cleanupBlocker = z.enum([
  'in_use',
  'locked',
  'unfinished_operation',
  'uncommitted_changes',
  'untracked_files',
  'submodules',
  'unreachable_commits',
  'changed_copies',
  'unreadable',
]);
export type CleanupBlocker = z.infer<typeof cleanupBlocker>;

/** The fields of a session's facts that describe its workspace and worktree. */
export const bindingFacts = {
  workspace: z.object({ workspaceId: z.string(), cwdRelative: z.string() }).optional(),
  worktree: worktree.pick({ id: true, path: true, branch: true, baseCommit: true }).optional(),
};
export type BindingFacts = z.infer<z.ZodObject<typeof bindingFacts>>;
