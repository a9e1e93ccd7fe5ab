// `holdfast worktree cleanup`: removes worktrees and their branches.
import { Option } from 'commander';
import type { WorktreeHandle } from '../../../client/worktree-handle.js';
import type { Worktree } from '../../../protocol/workspace.js';
import { errorText, inCommandLineTerms } from '../../io/error-text.js';
import { printable, printableText } from '../../io/printable.js';
import { UsageError } from '../../io/usage-error.js';
import {
  allWorktrees,
  resolveWorktree,
  WORKTREE_ID_HELP,
} from '../../options/resolve-workspace.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';

interface Options {
  keepBranch?: boolean;
  close?: boolean;
  discard?: boolean;
  merged?: boolean;
  dryRun?: boolean;
}

/** Returns whether the worktree was, or would be, removed. */
async function cleanUp(
  context: Context,
  worktree: WorktreeHandle,
  label: string,
  { keepBranch, close, discard, dryRun }: Options,
): Promise<boolean> {
  const params = { keepBranch, close, discard };
  if (!dryRun) {
    await context.print(await worktree.call('worktree.cleanup', params));
    return true;
  }
  const result = await worktree.call('worktree.inspect', params);
  const verdict = result.reason ?? (result.canCleanup ? 'It can be removed.' : 'It is gone.');
  await context.print(result, printableText(`${label}: ${inCommandLineTerms(verdict)}`));
  return !result.cleanupBlocker;
}

/** A worktree that still has work, or is in use, is left without failing the command. */
async function cleanUpIfMerged(context: Context, found: Worktree, options: Options): Promise<void> {
  const { keepBranch, close, dryRun } = options;
  const [worktree, branch] = [(await context.client()).worktree(found), printable(found.branch)];
  const state = await worktree.call('worktree.inspect', { keepBranch, close });
  if (!state.merged) return;
  if (state.reason) context.notify(`Kept ${branch}. ${inCommandLineTerms(state.reason)}`);
  else if (dryRun) await context.print(state, `Would remove ${branch}`);
  else
    await context.print(
      await worktree.call('worktree.cleanup', { keepBranch, close }),
      `Removed ${branch}`,
    );
}

export const worktreeCleanup: CliCommand<Options> = {
  usage: 'worktree cleanup [worktrees...]',
  summary: 'remove a worktree and its branch, unless work would be lost',
  details: `${WORKTREE_ID_HELP} Files that git ignores are deleted too, but one that .worktreeinclude copied in and that has changed stops the cleanup.`,
  examples: [
    'holdfast worktree cleanup fix --close',
    'holdfast worktree cleanup --merged',
    'holdfast worktree cleanup fix --discard',
  ],
  configure(command) {
    command
      .option('--merged', 'remove every worktree whose work is all in its base branch')
      .option('--close', "also close the worktree's agent, unless it is in a turn")
      .addOption(
        new Option('--discard', 'close the agent and throw its work away, for good').conflicts(
          'merged',
        ),
      )
      .option('--keep-branch', 'keep the branch, with any unmerged commits')
      .option('--dry-run', 'only report whether the worktree would be removed');
  },
  async run(context, targets, options) {
    if (targets.length > 0 === Boolean(options.merged))
      throw new UsageError('Name the worktrees to remove, or pass --merged alone.');
    const [client, all] = [await context.client(), await allWorktrees(context)];
    let exitCode = 0;
    for (const target of options.merged ? all : targets) {
      const label = typeof target === 'string' ? target : target.branch;
      try {
        if (typeof target !== 'string') await cleanUpIfMerged(context, target, options);
        else {
          const worktree = client.worktree(await resolveWorktree(context, target, all));
          if (!(await cleanUp(context, worktree, label, options))) exitCode = 1;
        }
      } catch (error) {
        context.notify(`${label}: ${errorText(error)}`);
        exitCode = 1;
      }
    }
    return exitCode;
  },
};
