// The methods for reviewing a worktree: its checkpoints, reverts and comments.
import * as z from 'zod';
import { method } from './method.js';
import { relativePath } from './workspace.js';
import { checkpointId, restricted, turnId, worktreeParams } from './worktree-params.js';

export const MAX_COMMENTS = 100;

export const worktreeTurn = z.object({
  turnId: z.string(),
  number: z.number().describe("Counts the session's turns, from 1."),
  prompt: z.string().describe("The start of the prompt's first line."),
  startedAt: z.number(),
  endedAt: z.number().optional(),
  checkpointId: z
    .number()
    .optional()
    .describe('The checkpoint from before the turn, unless it failed.'),
  error: z.string().optional().describe('Why a checkpoint of the turn failed.'),
});
export type WorktreeTurn = z.infer<typeof worktreeTurn>;

const newComment = z.object({
  path: relativePath.min(1).describe("The file, relative to the worktree's top directory."),
  line: z.number().int().min(1),
  side: z.enum(['old', 'new']).default('new').describe('`old` is for a line that was removed.'),
  quote: z.string().max(500).optional().describe("The line's text."),
  text: z.string().trim().min(1).max(4000),
});

export const reviewComment = newComment.extend({ commentId: z.string() });
export type ReviewComment = z.infer<typeof reviewComment>;

export const REVIEW_METHODS = {
  'worktree.review': method({
    summary:
      "Returns a worktree's turns with their [checkpoints](review.md#checkpoints), and the comments that have not been sent.",
    effect: 'query',
    params: { ...worktreeParams, restricted },
    result: {
      turns: z.array(worktreeTurn).describe('The turns whose checkpoints are kept, oldest first.'),
      workedMs: z.number().describe('The total duration of all ended turns.'),
      reviewedId: z
        .number()
        .optional()
        .describe('The checkpoint from the last `worktree.markReviewed`.'),
      undoId: z
        .number()
        .optional()
        .describe('The checkpoint that undoes the last revert, if no turn has started since.'),
      comments: z.array(reviewComment),
    },
  }),

  'worktree.revert': method({
    summary:
      "[Puts a worktree's files back](review.md#reverting) to how they were before a turn. It takes a checkpoint first.",
    effect: 'change',
    slow: true,
    params: {
      ...worktreeParams,
      turnId: turnId
        .optional()
        .describe('The turn to go back to the start of. Defaults to the last.'),
      checkpointId: checkpointId.optional().describe('A checkpoint to go back to instead.'),
    },
    result: {
      undoId: z.number().describe('The `checkpointId` that undoes this revert.'),
      files: z.array(z.string()).describe('The first 100 files that were restored or removed.'),
      fileCount: z.number(),
      movedBranch: z.boolean().describe("Set if the worktree's branch was moved too."),
    },
    check: (params) =>
      params.turnId !== undefined && params.checkpointId !== undefined
        ? 'give turnId or checkpointId, not both'
        : undefined,
  }),

  'worktree.markReviewed': method({
    summary:
      'Takes a checkpoint of what has been looked at, so that `worktree.diff` can show what is new since.',
    effect: 'change',
    slow: true,
    params: worktreeParams,
    result: {
      reviewedId: z.number(),
      previousId: z.number().optional().describe('The checkpoint from the look before.'),
    },
  }),

  'worktree.comment': method({
    summary:
      "Adds and removes comments on a worktree's lines. They are kept until a client [sends them](review.md#comments).",
    effect: 'change',
    params: {
      ...worktreeParams,
      add: z.array(newComment).max(MAX_COMMENTS).default([]),
      remove: z
        .array(z.string().max(128))
        .max(MAX_COMMENTS)
        .default([])
        .describe('The ids of comments to remove.'),
    },
    result: { comments: z.array(reviewComment) },
  }),
};
