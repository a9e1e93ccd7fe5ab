// The methods that ship a worktree's work: commit, merge, update and push.
import * as z from 'zod';
import { timeoutMs } from './conditions.js';
import { callerEnv, method, systemText } from './method.js';
import { branchName, shipment } from './workspace.js';
import { worktreeParams } from './worktree-params.js';

const wait = timeoutMs.describe(
  'How long to wait for the end, up to 20 s. If the shipment is then still `running`, follow it with `worktree.shipment`.',
);

const params = {
  ...worktreeParams,
  message: systemText
    .trim()
    .min(1)
    .max(16_384)
    .optional()
    .describe(
      "The message for what is uncommitted. Defaults to the start of the agent's first prompt.",
    ),
  noVerify: z.boolean().optional().describe("Skips the hooks that git's `--no-verify` skips."),
  callerEnv: callerEnv.describe(
    "The caller's environment, for git, its hooks and ssh. Defaults to the one that the agent was started with.",
  ),
  timeoutMs: wait,
};

const baseBranch = branchName
  .optional()
  .describe('Defaults to the branch that the worktree came from.');

const row = { effect: 'change', slow: true, result: { shipment } } as const;

export const SHIP_METHODS = {
  'worktree.commit': method({
    ...row,
    summary: '[Commits](shipping.md) everything that is uncommitted in a worktree.',
    params,
  }),

  'worktree.merge': method({
    ...row,
    summary:
      'Commits what is uncommitted, and [merges](shipping.md#merging) the worktree into its base branch.',
    params: {
      ...params,
      baseBranch,
      squash: z.boolean().optional().describe('Adds the work as one commit, which has `message`.'),
    },
  }),

  'worktree.update': method({
    ...row,
    summary: 'Commits what is uncommitted, and merges the base branch into the worktree.',
    params: { ...params, baseBranch },
  }),

  'worktree.push': method({
    ...row,
    summary: "Commits what is uncommitted, and pushes the worktree's branch.",
    params: {
      ...params,
      remote: branchName
        .optional()
        .describe("A remote's name. Defaults to the one that git would push the base branch to."),
    },
  }),

  'worktree.shipment': method({
    summary:
      "Returns a worktree's latest commit, merge, update or push, and waits if that is running.",
    effect: 'query',
    slow: true,
    // git's output may hold a remote's credentials, or files that viewers may not see.
    hasSideEffects: true,
    params: { ...worktreeParams, timeoutMs: wait },
    result: { shipment: shipment.optional() },
  }),
};
