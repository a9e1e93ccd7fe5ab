// `holdfast agent revert`: puts a worktree's files back to how they were before a turn.
import { Option } from 'commander';
import type { WorktreeHandle, WorktreeParams } from '../../../client/worktree-handle.js';
import { quote } from '../../../protocol/errors.js';
import { printable } from '../../io/printable.js';
import type { CliCommand } from '../common/command.js';
import { findTurn, parseTurnNumber, type TurnNumber } from '../worktree/find-turn.js';

interface Options {
  turn?: TurnNumber;
  undo?: boolean;
}

async function targetOf(
  worktree: WorktreeHandle,
  { turn = 'last', undo }: Options,
): Promise<{ params: WorktreeParams<'worktree.revert'>; when: string }> {
  if (!undo) {
    const { turnId, number, prompt } = await findTurn(worktree, turn);
    return { params: { turnId }, when: `before turn ${number}${prompt && `, ${quote(prompt)}`}` };
  }
  const { undoId } = await worktree.call('worktree.review');
  if (undoId) return { params: { checkpointId: undoId }, when: 'before the last revert' };
  throw new Error('There is no revert to undo since the last turn began.');
}

export const agentRevert: CliCommand<Options> = {
  usage: 'agent revert <session>',
  summary: "put the files of an agent's worktree back to before a turn",
  details:
    'That undoes the later turns too, and what you changed since. A checkpoint is taken first, so --undo brings it all back. The agent is told with its next prompt. "holdfast worktree turns" lists the turns.',
  examples: [
    'holdfast agent revert fix',
    'holdfast agent revert fix --turn 2',
    'holdfast agent revert fix --undo',
  ],
  configure(command) {
    command
      .option('--turn <number>', 'go back to before this turn (default: the last)', parseTurnNumber)
      .addOption(new Option('--undo', 'undo the last revert').conflicts('turn'));
  },
  async run(context, [target], options) {
    const worktree = await context.worktree(target);
    const { params, when } = await targetOf(worktree, options);
    const result = await worktree.call('worktree.revert', params);
    const { files, fileCount, movedBranch } = result;
    const more = fileCount > files.length ? [`and ${fileCount - files.length} more`] : [];
    await context.print(result, [...files, ...more].map(printable).join('\n'));
    if (context.json) return;
    const sentences = [
      `The files ${fileCount > 0 ? 'are now' : 'were already'} as they were ${when}.`,
      movedBranch && 'The branch was moved there too.',
      fileCount > 0 && !options.undo && `To undo: holdfast agent revert ${target} --undo`,
    ];
    context.notify(sentences.filter(Boolean).join(' '));
  },
};
