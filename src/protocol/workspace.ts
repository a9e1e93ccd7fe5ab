// The shapes of workspaces, their files and their worktrees.
import * as z from 'zod';
import { systemText } from './text.js';

function idOf(prefix: string, what: string): z.ZodString {
  return z.string().regex(new RegExp(`^${prefix}_[0-9a-f]{32}$`), `must be ${what}'s id`);
}

export const workspaceId = idOf('ws', 'a workspace');
export const worktreeId = idOf('wt', 'a worktree');

/** Whether it stays inside is for the node to say, with an error of its own. */
export const relativePath = systemText.max(4096);

export const baseRef = systemText
  .min(1)
  .max(1024)
  .refine((ref) => !ref.startsWith('-'), 'must not begin with "-"')
  .describe("A branch, a tag or a commit. By default the repository's HEAD.");

export const workspace = z.object({
  workspaceId: z.string(),
  displayName: z.string(),
  node: z.string(),
  path: z.string().describe('With no links in it.'),
  state: z
    .enum(['ready', 'missing', 'damaged'])
    .describe(
      "`missing`: its directory is gone. `damaged`: Holdfast's record of it can't be read.",
    ),
  damage: z.string().optional().describe('With `damaged`: which file, and what is wrong with it.'),
  createdAt: z.number(),
});
export type Workspace = z.infer<typeof workspace>;

export const fileEntry = z.object({
  path: z.string().describe('From the directory that the call names.'),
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

export const worktree = z.object({
  id: z.string(),
  sessionId: z.string().describe('The session that it was made for.'),
  workspaceId: z.string(),
  path: z.string(),
  branch: z.string(),
  baseCommit: z.string(),
  state: z
    .enum(['preparing', 'ready', 'missing', 'removing', 'removed'])
    .describe('`missing`: somebody else has removed its directory.'),
  warning: z
    .string()
    .optional()
    .describe('A filter is not installed, or its post-checkout hook was not run.'),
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
  'unreadable',
]);
export type CleanupBlocker = z.infer<typeof cleanupBlocker>;

/** What a session's facts say of the workspace and the worktree that it is bound to. */
export const bindingFacts = {
  workspace: z.object({ workspaceId: z.string(), cwdRelative: z.string() }).optional(),
  worktree: worktree.pick({ id: true, path: true, branch: true, baseCommit: true }).optional(),
};
export type BindingFacts = z.infer<z.ZodObject<typeof bindingFacts>>;
