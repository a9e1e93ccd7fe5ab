// The `holdfast worktree` commands: review and remove agents' worktrees.
import { relative } from 'node:path';
import type { Worktree } from '../../protocol/workspace.js';
import { realPath } from '../../system/paths.js';
import { errorText, inCommandLineTerms } from '../io/error-text.js';
import { printable, printableText } from '../io/printable.js';
import { table } from '../io/table.js';
import {
  allWorkspaces,
  allWorktrees,
  reportDamage,
  resolveWorkspace,
  resolveWorktree,
  worktreesIn,
} from '../options/resolve-workspace.js';
import { shortId } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';

const WORKTREE_ID_HELP = "Refer to a worktree by its session's name, its branch or its id.";

function idsOf({ workspaceId, id }: Worktree): { workspaceId: string; worktreeId: string } {
  return { workspaceId, worktreeId: id };
}

export const worktreeLs: CliCommand = {
  usage: 'worktree ls [workspace]',
  summary: "list agents' worktrees",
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
    return reportDamage(context, workspaces) ? 1 : 0;
  },
};

export const worktreePath: CliCommand = {
  usage: 'worktree path <worktree>',
  summary: "print a worktree's directory",
  details: WORKTREE_ID_HELP,
  examples: ['cd "$(holdfast worktree path fix)"'],
  async run(context, [target]) {
    const worktree = await resolveWorktree(context, target);
    await context.print({ worktree }, printable(worktree.path));
  },
};

export const worktreeDiff: CliCommand<{ stat?: boolean }> = {
  usage: 'worktree diff <worktree> [path]',
  summary: "show a worktree's changes, committed or not",
  details: WORKTREE_ID_HELP,
  examples: ['holdfast worktree diff fix', 'holdfast worktree diff fix --stat'],
  configure: (command) =>
    void command.option('--stat', 'list only the changed files and their line counts'),
  async run(context, [target, path], { stat }) {
    const [client, ids] = [await context.client(), idsOf(await resolveWorktree(context, target))];
    const format = stat ? 'stat' : context.json ? 'text' : 'raw';
    const params = { ...ids, path, format } as const;
    const diff = await client.call('worktree.diff', params);
    const pages = [diff];
    for (let offset = diff.nextOffset; offset !== undefined; offset = pages.at(-1)?.nextOffset)
      pages.push(
        await client.call('worktree.diff', { ...params, offset, expectedRevision: diff.revision }),
      );
    if (stat) {
      const { fileCount, baseCommit } = diff;
      const files = pages.flatMap((page) => page.files);
      const rows = files.map(({ status, additions, deletions, path: file }) => [
        status,
        additions === undefined ? 'binary' : `+${additions} -${deletions}`,
        file,
      ]);
      return context.print({ baseCommit, files, fileCount }, table(rows));
    }
    if (context.json) {
      const patch = pages.map((page) => page.patch).join('');
      await context.print({ ...diff, patch, nextOffset: undefined });
    } else {
      const patch = Buffer.concat(pages.flatMap(({ data }) => data ?? []));
      await context.write(process.stdout.isTTY ? printableText(patch.toString()) : patch);
    }
    if (diff.truncated)
      throw new Error('The diff was truncated at 32 MiB. Pass a path to see the rest.');
  },
};

export const worktreeCleanup: CliCommand<{ keepBranch?: boolean; dryRun?: boolean }> = {
  usage: 'worktree cleanup <worktrees...>',
  summary: 'remove a worktree and its branch, unless work would be lost',
  details: `${WORKTREE_ID_HELP} Files that git ignores are deleted too.`,
  examples: ['holdfast worktree cleanup fix', 'holdfast worktree cleanup fix --keep-branch'],
  configure(command) {
    command
      .option('--keep-branch', 'keep the branch, with any unmerged commits')
      .option('--dry-run', 'only report whether the worktree would be removed');
  },
  async run(context, targets, { keepBranch, dryRun }) {
    const client = await context.client();
    const all = await allWorktrees(context);
    let exitCode = 0;
    for (const target of targets) {
      try {
        const params = { ...idsOf(await resolveWorktree(context, target, all)), keepBranch };
        if (dryRun) {
          const result = await client.call('worktree.inspect', params);
          await context.print(
            result,
            printableText(
              `${target}: ${inCommandLineTerms(result.reason ?? (result.canCleanup ? 'It can be removed.' : 'It is gone.'))}`,
            ),
          );
          if (result.cleanupBlocker) exitCode = 1;
        } else await context.print(await client.call('worktree.cleanup', params));
      } catch (error) {
        context.notify(`${target}: ${errorText(error)}`);
        exitCode = 1;
      }
    }
    return exitCode;
  },
};

export const worktreeTrust: CliCommand<{ dryRun?: boolean; folder?: string }> = {
  usage: 'worktree trust [workspace]',
  summary: "trust a repository's current git filters and post-checkout hook",
  details:
    'Holdfast runs only the filters and hooks that existed before the first agent started. This lists any that were added or changed since, and trusts them. Defaults to the current repository.',
  examples: ['holdfast worktree trust --dry-run', 'holdfast worktree trust app'],
  configure(command) {
    command
      .option('--dry-run', 'list untrusted settings without trusting them')
      .option('--folder <path>', "the repository's path inside the workspace");
  },
  async run(context, [target = '.'], { dryRun, folder: directory }) {
    const { workspaceId, path } = await resolveWorkspace(context, target);
    const cwdRelative = directory ?? (target === '.' ? relative(path, realPath('.')) : undefined);
    const client = await context.client();
    const result = await client.call('worktree.trust', { workspaceId, cwdRelative, dryRun });
    const { changes, repository } = result;
    const lines = changes.flatMap(({ key, value, files }) => [
      `${key} = ${value}`,
      ...files.map((file) => `  uses ${file}`),
    ]);
    await context.print(result, lines.map(printable).join('\n'));
    if (context.json) return;
    if (changes.length === 0) context.notify(`All of git's settings in ${repository} are trusted.`);
    else context.notify(`These are ${dryRun ? 'not' : 'now'} trusted in ${repository}.`);
  },
};
