// `holdfast worktree commit`, `merge`, `update` and `push`: ship an agent's work.
import { Option, type Command } from 'commander';
import { comparisonOf } from '../../../client/comparison.js';
import type { WorktreeHandle } from '../../../client/worktree-handle.js';
import type { AgentFacts } from '../../../protocol/session.js';
import type { Shipment } from '../../../protocol/workspace.js';
import { isInteractive } from '../../conversation/action-prompter.js';
import { errorText } from '../../io/error-text.js';
import { printable } from '../../io/printable.js';
import { UsageError } from '../../io/usage-error.js';
import { WORKTREE_ID_HELP } from '../../options/resolve-workspace.js';
import { ownEnvironment } from '../../options/start-options.js';
import { nameOf, shortId } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';
import { followPrompt, isAgentRunning } from './follow-prompt.js';
import { followShipment } from './follow-shipment.js';

interface Options {
  message?: string;
  verify: boolean;
  into?: string;
  from?: string;
  squash?: boolean;
  remote?: string;
  resolve?: boolean;
  cleanup?: boolean;
  dropOthers?: boolean;
}

const AS_TYPED = `Your git identity, hooks and signing apply. If git or ssh asks something, answer here or in the inbox. ${WORKTREE_ID_HELP}`;

function addCommitOptions(command: Command): Command {
  return command
    .option(
      '-m, --message <text>',
      "message for what is uncommitted (default: the agent's first prompt)",
    )
    .option('--no-verify', "skip hooks, like git's --no-verify");
}

function addResolveOption(command: Command): Command {
  return command.option(
    '--resolve',
    'on a conflict, have the agent resolve it, and stream that turn',
  );
}

function describeResult({ action, upToDate, commit = '', baseBranch, remote }: Shipment): string {
  const at = commit.slice(0, 8);
  const texts = {
    commit: upToDate ? 'There is nothing to commit.' : `Committed ${at}.`,
    merge: upToDate
      ? `${baseBranch} already has this work.`
      : `Merged into ${baseBranch}, which is now at ${at}.`,
    update: upToDate
      ? `The worktree already has all of ${baseBranch}.`
      : `Updated the worktree from ${baseBranch}.`,
    push: `Pushed ${at} to ${remote}.`,
  };
  return printable(texts[action]);
}

async function reportFailure(
  context: Context,
  worktree: WorktreeHandle,
  shipment: Shipment,
  { resolve }: Options,
): Promise<void> {
  const { failure, sessionId, action } = shipment;
  const lines = [failure?.message];
  const isConflict = failure?.cause === 'conflict' && (action === 'merge' || action === 'update');
  const canResolve = isConflict && (await isAgentRunning(await context.client(), worktree));
  if (canResolve && !resolve) lines.push('To have the agent resolve it, add --resolve.');
  if (isConflict && !canResolve)
    lines.push(
      `The agent is closed, so resolve it yourself: run "git merge ${shipment.baseBranch}" in the worktree.`,
    );
  if (sessionId) lines.push(`For all of git's output: holdfast logs ${shortId(sessionId)}`);
  context.notify(lines.join(' '));
  if (!canResolve || !resolve) return;
  const exitCode = await followPrompt(context, worktree.sessionId, () =>
    worktree.resolveConflict(shipment),
  );
  if (exitCode === 0)
    context.notify(`Review how the agent resolved it, and then run the ${action} again.`);
}

/** Returns whether it completed. */
async function ship(
  context: Context,
  worktree: WorktreeHandle,
  action: Shipment['action'],
  options: Options,
): Promise<boolean> {
  const { message, verify, into, from, squash, remote } = options;
  const callerEnv = (await context.isLocal()) ? ownEnvironment(undefined, true) : undefined;
  const params = {
    message,
    callerEnv,
    squash,
    remote,
    baseBranch: into ?? from,
    noVerify: !verify,
  };
  const shipment = await followShipment(context, (progress) =>
    worktree.ship(action, params, progress),
  );
  const completed = shipment.state === 'completed';
  await context.print({ shipment }, completed ? describeResult(shipment) : undefined);
  if (!completed) await reportFailure(context, worktree, shipment, options);
  return completed;
}

function findWorktree(context: Context, target: string | undefined): Promise<WorktreeHandle> {
  return context.worktree(target, { retryForever: true, human: isInteractive(context) });
}

function runner(action: Shipment['action']): CliCommand<Options>['run'] {
  return async (context, [target], options) =>
    Number(!(await ship(context, await findWorktree(context, target), action, options)));
}

export const worktreeCommit: CliCommand<Options> = {
  usage: 'worktree commit <worktree>',
  summary: 'commit everything that is uncommitted in a worktree',
  details: AS_TYPED,
  examples: ["holdfast worktree commit fix -m 'Fix the build'"],
  configure: (command) => void addCommitOptions(command),
  run: runner('commit'),
};

export const worktreeUpdate: CliCommand<Options> = {
  usage: 'worktree update <worktree>',
  summary: 'commit, and merge the base branch into a worktree',
  details: `A conflict leaves the worktree's files as they were. ${AS_TYPED}`,
  examples: ['holdfast worktree update fix', 'holdfast worktree update fix --resolve'],
  configure(command) {
    addResolveOption(addCommitOptions(command)).option(
      '--from <branch>',
      'the branch to merge (default: the one that the worktree came from)',
    );
  },
  run: runner('update'),
};

export const worktreePush: CliCommand<Options> = {
  usage: 'worktree push <worktree>',
  summary: "commit, and push a worktree's branch",
  details: AS_TYPED,
  examples: ['holdfast worktree push fix'],
  configure(command) {
    addCommitOptions(command).option('--remote <name>', "the remote (default: the base branch's)");
  },
  run: runner('push'),
};

/** Returns the other sessions of the worktree's comparison. */
async function rivalsOf(context: Context, { sessionId }: WorktreeHandle): Promise<AgentFacts[]> {
  const client = await context.client();
  const { facts } = await client.session(sessionId);
  const comparisonId = comparisonOf(facts);
  if (!comparisonId)
    throw new UsageError(
      `${nameOf(facts)} is not part of a comparison, so there are no others to drop.`,
    );
  return (await client.comparison(comparisonId)).filter((each) => each.sessionId !== sessionId);
}

export const worktreeMerge: CliCommand<Options> = {
  usage: 'worktree merge <worktree>',
  summary: 'commit, and merge a worktree into the branch that it came from',
  details: `After a conflict, or if your checkout has uncommitted changes, your checkout is left as it was. ${AS_TYPED}`,
  examples: [
    "holdfast worktree merge fix -m 'Fix the build' --cleanup",
    'holdfast worktree merge fix-claude --squash --drop-others',
  ],
  configure(command) {
    addResolveOption(addCommitOptions(command))
      .option('--squash', 'add the work as one commit, with --message')
      .option(
        '--into <branch>',
        'the branch to merge into (default: the one that the worktree came from)',
      )
      .option('--cleanup', 'then close the agent, and remove the worktree and its branch')
      .addOption(
        new Option(
          '--drop-others',
          'also throw away the work of the agents that it was compared with (implies --cleanup)',
        ).implies({ cleanup: true }),
      );
  },
  async run(context, [target = ''], options) {
    const worktree = await findWorktree(context, target);
    const rivals = options.dropOthers ? await rivalsOf(context, worktree) : [];
    if (!(await ship(context, worktree, 'merge', options))) return 1;
    if (!options.cleanup) {
      if (isInteractive(context))
        context.notify(`To finish: holdfast worktree cleanup ${target} --close`);
      return 0;
    }
    if (rivals.length > 0 && !(await worktree.call('worktree.inspect')).worktree.mergedAs)
      throw new Error(
        `${target} had no work to merge, so nothing was removed. To drop an agent, use "holdfast worktree cleanup --discard".`,
      );
    const client = await context.client();
    const removals = [
      { name: target, worktree, params: { close: true } },
      ...rivals.map((facts) => ({
        name: nameOf(facts),
        worktree: client.worktree(facts),
        params: { discard: true },
      })),
    ];
    let exitCode = 0;
    for (const { name, worktree: each, params } of removals) {
      try {
        await context.print(
          await each.call('worktree.cleanup', params),
          printable(`Removed ${name}.`),
        );
      } catch (error) {
        context.notify(`${name}: ${errorText(error)}`);
        exitCode = 1;
      }
    }
    return exitCode;
  },
};
