// `holdfast worktree comment`: collects comments on lines, and sends them to the agent as one prompt.
import { Option } from 'commander';
import type { WorktreeHandle } from '../../../client/worktree-handle.js';
import { quote } from '../../../protocol/errors.js';
import type { Result } from '../../../protocol/methods.js';
import { headOf } from '../../../system/truncate-text.js';
import { isInteractive } from '../../conversation/action-prompter.js';
import { table } from '../../io/table.js';
import { UsageError } from '../../io/usage-error.js';
import { parseWholeNumber } from '../../options/option-values.js';
import { WORKTREE_ID_HELP } from '../../options/resolve-workspace.js';
import type { CliCommand } from '../common/command.js';
import { followPrompt, isAgentRunning } from './follow-prompt.js';

const QUOTE_LENGTH = 500;

interface Options {
  old?: boolean;
  rm?: number;
  send?: boolean;
  detach?: boolean;
}

/** Reads the line, which also catches a mistyped path or number. */
async function lineOf(
  worktree: WorktreeHandle,
  { path, line, side }: { path: string; line: number; side: 'old' | 'new' },
): Promise<string> {
  const pages: Uint8Array[] = [];
  let expectedRevision;
  for (let offset: number | undefined = 0; offset !== undefined;) {
    const params = { path, side, offset, expectedRevision, format: 'raw' } as const;
    const page: Result<'worktree.diff'> = await worktree.call('worktree.diff', params);
    if (page.data) pages.push(page.data);
    [offset, expectedRevision] = [page.nextOffset, page.revision];
  }
  const lines = Buffer.concat(pages).toString().replace(/\n$/, '').split('\n');
  const text = lines[line - 1];
  if (text !== undefined) return headOf(text.trim(), QUOTE_LENGTH);
  throw new Error(`${quote(path)} ends at line ${lines.length}.`);
}

async function add(
  worktree: WorktreeHandle,
  place: string,
  text: string,
  old = false,
): Promise<void> {
  const [, path, line] = /^(.+):([1-9]\d{0,8})$/s.exec(place) ?? [];
  if (!path || !text.trim())
    throw new UsageError(
      "Give a place and a comment, as in: src/app.ts:12 'Handle a missing file'",
    );
  const where = { path, line: Number(line), side: old ? 'old' : 'new' } as const;
  const comment = { ...where, quote: await lineOf(worktree, where), text };
  await worktree.call('worktree.comment', { add: [comment] });
}

async function remove(worktree: WorktreeHandle, number: number): Promise<void> {
  const found = (await worktree.call('worktree.review')).comments[number - 1];
  if (!found) throw new Error(`There is no comment ${number}.`);
  await worktree.call('worktree.comment', { remove: [found.commentId] });
}

export const worktreeComment: CliCommand<Options> = {
  usage: 'worktree comment <worktree> [file:line] [text...]',
  summary: 'comment on changed lines, and send the comments to the agent',
  details: `Comments are kept until --send gives them to the agent as one prompt. Paths are as "worktree diff" shows them. Without a comment, lists the unsent ones. ${WORKTREE_ID_HELP}`,
  examples: [
    "holdfast worktree comment fix src/app.ts:12 'Handle a missing file'",
    'holdfast worktree comment fix --send',
  ],
  configure(command) {
    command
      .option('--old', 'the number is that of a line that was removed')
      .option('--rm <number>', 'remove this comment from the list', parseWholeNumber)
      .option('--send', 'send the comments, and stream the turn')
      .addOption(
        new Option('-d, --detach', 'send them, and return at once').implies({ send: true }),
      );
  },
  async run(context, [target, place, ...words], { old, rm, send, detach }) {
    const worktree = await context.worktree(target, {
      retryForever: send && !detach,
      human: isInteractive(context),
    });
    if (rm !== undefined) await remove(worktree, rm);
    if (place !== undefined) await add(worktree, place, words.join(' '), old);
    if (send && !(await isAgentRunning(await context.client(), worktree)))
      throw new Error("The comments were not sent, because the worktree's agent is closed.");
    if (detach) return context.print(await worktree.sendComments());
    if (send) return followPrompt(context, worktree.sessionId, () => worktree.sendComments());
    const { comments } = await worktree.call('worktree.review');
    const rows = comments.map(({ path, line, text }, at) => [
      String(at + 1),
      `${path}:${line}`,
      text,
    ]);
    await context.print({ comments }, table(rows));
  },
};
