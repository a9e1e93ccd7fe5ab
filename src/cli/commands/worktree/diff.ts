// `holdfast worktree diff` and `turns`: show what an agent has changed.
import { Option } from 'commander';
import type { WorktreeHandle, WorktreeParams } from '../../../client/worktree-handle.js';
import { printableText } from '../../io/printable.js';
import { ageOf, formatDuration } from '../../io/session-text.js';
import { table } from '../../io/table.js';
import { UsageError } from '../../io/usage-error.js';
import { WORKTREE_ID_HELP } from '../../options/resolve-workspace.js';
import type { CliCommand } from '../common/command.js';
import { findTurn, parseTurnNumber, type TurnNumber } from './find-turn.js';

interface Options {
  stat?: boolean;
  turn?: TurnNumber;
  new?: boolean;
  uncommitted?: boolean;
}

async function rangeOf(
  worktree: WorktreeHandle,
  options: Options,
): Promise<WorktreeParams<'worktree.diff'>> {
  if (options.turn) return { turnId: (await findTurn(worktree, options.turn)).turnId };
  // Marking comes first. What changes in between is then shown twice, and never missed.
  if (options.new) return { since: (await worktree.call('worktree.markReviewed')).previousId };
  return options.uncommitted ? { since: 'HEAD' } : {};
}

export const worktreeDiff: CliCommand<Options> = {
  usage: 'worktree diff <worktree> [path]',
  summary: "show a worktree's changes, committed or not",
  details: WORKTREE_ID_HELP,
  examples: ['holdfast worktree diff fix', 'holdfast worktree diff fix --turn last --stat'],
  configure(command) {
    command
      .option('--stat', 'list only the changed files and their line counts')
      .option('--turn <number>', 'only what this turn changed, or "last"', parseTurnNumber)
      .addOption(
        new Option(
          '--new',
          'only what has changed since you last looked with --new or in the console',
        ).conflicts('turn'),
      )
      .addOption(
        new Option('--uncommitted', 'only what is not committed').conflicts(['turn', 'new']),
      );
  },
  async run(context, [target, path], options) {
    const { stat } = options;
    if (options.new && path !== undefined)
      throw new UsageError('--new marks the whole worktree as seen, so it takes no path.');
    const worktree = await context.worktree(target);
    const range = await rangeOf(worktree, options);
    const format = stat ? 'stat' : context.json ? 'text' : 'raw';
    const params = { ...range, path, format } as const;
    const diff = await worktree.call('worktree.diff', params);
    if (path !== undefined && diff.fileCount === 0 && !context.json)
      context.notify(`Nothing has changed in ${path}. Paths start at the top of the worktree.`);
    const pages = [diff];
    for (let offset = diff.nextOffset; offset !== undefined; offset = pages.at(-1)?.nextOffset)
      pages.push(
        await worktree.call('worktree.diff', {
          ...params,
          offset,
          expectedRevision: diff.revision,
        }),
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

export const worktreeTurns: CliCommand = {
  usage: 'worktree turns <worktree>',
  summary: 'list the turns that can be shown or reverted',
  details: WORKTREE_ID_HELP,
  examples: ['holdfast worktree turns fix'],
  async run(context, [target]) {
    const { turns } = await (await context.worktree(target)).call('worktree.review');
    const rows = turns.map(({ number, startedAt, endedAt, prompt }) => [
      String(number),
      `${ageOf(startedAt)} ago`,
      endedAt === undefined ? 'running' : formatDuration(endedAt - startedAt),
      prompt,
    ]);
    await context.print({ turns }, table([['TURN', 'STARTED', 'TOOK', 'PROMPT'], ...rows]));
    for (const { number, error } of context.json ? [] : turns)
      if (error) context.notify(`A checkpoint of turn ${number} failed. ${error}`);
  },
};
