// The methods that list, compare and remove worktrees.
import * as z from 'zod';
import { bytes } from './bytes.js';
import { count, method } from './method.js';
import { baseRef, cleanupBlocker, relativePath, workspaceId, worktree } from './workspace.js';
import {
  checkpointId,
  cwdRelative,
  knownRevision,
  restricted,
  turnId,
  unchanged,
  worktreeParams,
} from './worktree-params.js';

const cleanupOptions = {
  keepBranch: z
    .boolean()
    .default(false)
    .describe("Keeps the worktree's branch, so that its commits are not lost."),
  close: z
    .boolean()
    .optional()
    .describe("Also closes the worktree's agent, unless it is in a turn."),
  discard: z
    .boolean()
    .optional()
    .describe("Throws away the worktree's work, committed or not, and closes its agent."),
};

export const WORKTREE_METHODS = {
  'worktree.options': method({
    summary:
      'Reports whether a worktree can be created in a workspace, and from which commit and branches.',
    effect: 'query',
    slow: true,
    params: { workspaceId, cwdRelative, baseRef: baseRef.optional(), restricted },
    result: {
      supported: z.boolean(),
      reason: z.string().optional().describe('Why a worktree cannot be created.'),
      baseCommit: z.string().optional(),
      currentBranch: z.string().optional(),
      branches: z.array(z.string()).describe('The 500 branches with the most recent commits.'),
      untrusted: z
        .array(z.string())
        .optional()
        .describe('The git config keys that are ignored until `worktree.trust` is called.'),
    },
  }),

  'worktree.trust': method({
    summary:
      "Trusts the repository's current git settings and post-checkout hook, and the files that they refer to.",
    effect: 'change',
    slow: true,
    params: {
      workspaceId,
      cwdRelative,
      dryRun: z.boolean().optional().describe('Lists the changes without trusting them.'),
      expectedRevision: z
        .string()
        .max(128)
        .optional()
        .describe(
          'The `revision` from a dry run. It ensures that only the reviewed settings are trusted.',
        ),
    },
    result: {
      repository: z.string().describe("The repository's top-level directory."),
      revision: z.string(),
      changes: z
        .array(z.object({ key: z.string(), value: z.string(), files: z.array(z.string()) }))
        .describe('The previously untrusted settings that run a command or control a download.'),
    },
  }),

  'worktree.list': method({
    summary: "Lists a workspace's worktrees that have not been removed, newest first.",
    effect: 'query',
    params: { workspaceId },
    result: { worktrees: z.array(worktree) },
  }),

  'worktree.inspect': method({
    summary: 'Returns a worktree, and whether `worktree.cleanup` would remove it.',
    effect: 'query',
    slow: true,
    params: { ...worktreeParams, ...cleanupOptions, restricted },
    result: {
      worktree,
      canCleanup: z.boolean(),
      merged: z
        .boolean()
        .describe(
          "Whether the base branch has all of the worktree's commits, or a squash of them.",
        ),
      cleanupBlocker: cleanupBlocker.optional(),
      reason: z.string().optional().describe('Explains `cleanupBlocker`, and how to resolve it.'),
    },
  }),

  'worktree.diff': method({
    summary:
      "Returns a worktree's changes: committed, uncommitted and untracked. By default that is all of its own work.",
    effect: 'query',
    slow: true,
    params: {
      ...worktreeParams,
      path: relativePath.min(1).optional().describe('Limits the diff to this file or directory.'),
      turnId: turnId.optional().describe('Only what this turn changed.'),
      since: z
        .union([checkpointId, z.literal('HEAD')])
        .optional()
        .describe('Only what has changed since this checkpoint, or since the last commit.'),
      offset: count
        .default(0)
        .describe('The offset in the patch: the `nextOffset` of the previous call.'),
      expectedRevision: z
        .string()
        .max(128)
        .optional()
        .describe(
          'The `revision` of the previous call. It ensures that all pages belong to the same patch.',
        ),
      format: z
        .enum(['text', 'raw', 'stat'])
        .default('text')
        .describe(
          '`raw` returns the page in `data`, and leaves `patch` empty. `stat` returns only `files`, all of them, in pages whose offsets count files.',
        ),
      side: z
        .enum(['old', 'new'])
        .optional()
        .describe(
          'Returns the content of the changed file at `path`, before or after the change, instead of the patch. It needs the format `raw`.',
        ),
      knownRevision,
      restricted,
    },
    result: {
      baseCommit: z.string(),
      revision: z.string(),
      unchanged,
      files: z
        .array(
          z.object({
            path: z.string(),
            status: z.enum(['added', 'modified', 'deleted']),
            additions: z
              .number()
              .optional()
              .describe('The number of added lines. Absent for a binary file.'),
            deletions: z.number().optional(),
          }),
        )
        .describe('The first 1,000 changed files, at offset 0. With `stat`, a page of them.'),
      fileCount: z.number(),
      patch: z
        .string()
        .describe(
          "A page of the patch in git's format, with paths relative to the worktree's top directory. Bytes that are not UTF-8 become U+FFFD.",
        ),
      data: bytes.optional().describe("With `raw`, the page's exact bytes."),
      nextOffset: z.number().optional(),
      truncated: z
        .boolean()
        .describe('Set if the patch was truncated at 32 MiB. Use `path` to narrow the diff.'),
    },
    check({ side, path, format, turnId, since }) {
      if (turnId !== undefined && since !== undefined) return 'give turnId or since, not both';
      return side && (path === undefined || format !== 'raw')
        ? 'side needs a path and the format "raw"'
        : undefined;
    },
  }),

  'worktree.cleanup': method({
    summary:
      'Removes a worktree and its branch. If any work would be lost, fails with `invalid_lifecycle` and sets `details.cleanupBlocker`.',
    effect: 'relief',
    slow: true,
    params: { ...worktreeParams, ...cleanupOptions },
    result: { worktree },
  }),
};
