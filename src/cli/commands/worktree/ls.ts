// `holdfast worktree ls` and `path`: find agents' worktrees.
import { printable } from '../../io/printable.js';
import { table } from '../../io/table.js';
import {
  allWorkspaces,
  reportDamage,
  resolveWorkspace,
  resolveWorktree,
  WORKTREE_ID_HELP,
  worktreesIn,
} from '../../options/resolve-workspace.js';
import { shortId } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';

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
