import { messageOf } from '../../protocol/errors.js';
import type { CliCommand } from '../command.js';
import { shortId } from '../resolve-session.js';
import {
  allWorkspaces,
  resolveWorkspace,
  resolveWorktree,
  worktreesIn,
} from '../resolve-workspace.js';
import { table } from '../table.js';
import { printableText } from '../turns/turn-view.js';

const NAMING = "A worktree goes by its session's name, its branch or its id.";

function inOptions(advice: string): string {
  return advice.replace('(keepBranch)', '(--keep-branch)');
}

export const worktreeLs: CliCommand = {
  usage: 'worktree ls [workspace]',
  summary: 'list the worktrees that sessions were given',
  examples: ['holdfast worktree ls'],
  async run(context, [target]) {
    const workspaces = target
      ? [await resolveWorkspace(context, target)]
      : await allWorkspaces(context);
    const worktrees = await worktreesIn(await context.client(), workspaces);
    const rows = worktrees.map(({ id, sessionId, branch, state, path }) => [
      shortId(id),
      shortId(sessionId),
      branch,
      state,
      path,
    ]);
    await context.print(
      { worktrees },
      table([['ID', 'SESSION', 'BRANCH', 'STATE', 'PATH'], ...rows]),
    );
  },
};

export const worktreeDiff: CliCommand<{ stat?: boolean }> = {
  usage: 'worktree diff <worktree> [path]',
  summary: 'show all the work in a worktree, committed or not',
  details: NAMING,
  examples: ['holdfast worktree diff fix', 'holdfast worktree diff fix --stat'],
  configure: (command) =>
    void command.option('--stat', 'only the files, with their counts of lines'),
  async run(context, [target, path], { stat }) {
    const [client, named] = [await context.client(), await resolveWorktree(context, target)];
    const diff = await client.call('worktree.diff', { ...named, path });
    if (stat) {
      const { files, fileCount, baseCommit } = diff;
      if (fileCount > files.length)
        context.say(`These are the first ${files.length} of ${fileCount}.`);
      const rows = files.map(({ status, additions, deletions, path: file }) => [
        status,
        additions === undefined ? 'binary' : `+${additions} -${deletions}`,
        file,
      ]);
      return context.print({ baseCommit, files, fileCount }, table(rows));
    }
    while (diff.nextOffset !== undefined) {
      const { patch, nextOffset } = await client.call('worktree.diff', {
        ...named,
        path,
        offset: diff.nextOffset,
        expectedRevision: diff.revision,
      });
      Object.assign(diff, { patch: diff.patch + patch, nextOffset });
    }
    if (diff.truncated) context.say('The patch is cut at 32 MiB. Give a path.');
    await (context.json
      ? context.print(diff)
      : context.write(process.stdout.isTTY ? printableText(diff.patch) : diff.patch));
  },
};

export const worktreeCleanup: CliCommand<{ keepBranch?: boolean; dryRun?: boolean }> = {
  usage: 'worktree cleanup <worktrees...>',
  summary: 'remove a worktree and its branch, unless work would be lost',
  details: `${NAMING} Files that git ignores are removed with it.`,
  examples: ['holdfast worktree cleanup fix', 'holdfast worktree cleanup fix --keep-branch'],
  configure(command) {
    command
      .option('--keep-branch', 'leave its branch, with any commits that are not merged')
      .option('--dry-run', 'only say whether it would be removed');
  },
  async run(context, targets, { keepBranch, dryRun }) {
    const client = await context.client();
    let status = 0;
    for (const target of targets) {
      try {
        const params = { ...(await resolveWorktree(context, target)), keepBranch };
        if (dryRun) {
          const result = await client.call('worktree.inspect', params);
          await context.print(
            result,
            printableText(
              `${target}: ${inOptions(result.reason ?? (result.canCleanup ? 'It can be removed.' : 'It is gone.'))}`,
            ),
          );
          if (result.cleanupBlocker) status = 1;
        } else await context.print(await client.call('worktree.cleanup', params));
      } catch (error) {
        context.say(`${target}: ${inOptions(messageOf(error))}`);
        status = 1;
      }
    }
    return status;
  },
};
