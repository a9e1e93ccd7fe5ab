// `holdfast agent run`: creates an agent session, and streams its first turn.
import { Option } from 'commander';
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { ApprovalMode } from '../../../protocol/agent.js';
import { NAME_PATTERN } from '../../../protocol/names.js';
import { isInteractive } from '../../conversation/action-prompter.js';
import { followComparison } from '../../conversation/follow-comparison.js';
import { followTurn, TURN_EXIT_CODES } from '../../conversation/follow-turn.js';
import { UsageError } from '../../io/usage-error.js';
import { parseDuration } from '../../options/option-values.js';
import { addPromptOptions, promptOf, type PromptOptions } from '../../options/prompt-options.js';
import { addRuleOptions, interpretRules, type RuleOptions } from '../../options/rule-options.js';
import { addCreationOptions, ownEnvironment } from '../../options/start-options.js';
import {
  addToolingOptions,
  toolingParams,
  type ToolingOptions,
} from '../../options/tooling-options.js';
import { nameOf } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';
import { printComparison } from './compare.js';

interface Options extends PromptOptions, RuleOptions, ToolingOptions {
  model?: string;
  effort?: string;
  trust?: boolean;
  mode?: ApprovalMode;
  plan?: boolean;
  timeout?: number;
  approvalTimeout?: number;
  close?: boolean;
}

async function announceWorktree(
  context: Context,
  { facts }: AgentHandle,
  subject: string,
): Promise<void> {
  const { worktree } = facts;
  if (!worktree) return;
  if (!context.json)
    context.notify(`${subject} works on the branch ${worktree.branch}, in ${worktree.path}.`);
  // The session has started, so failing to fetch a warning must not fail the command.
  const found = await (
    await context.client()
  )
    .worktree(facts)
    .call('worktree.inspect')
    .catch(() => undefined);
  if (found?.worktree.warning) context.notify(found.worktree.warning);
}

async function runComparison(
  context: Context,
  agents: [AgentHandle, ...AgentHandle[]],
  { detach, close }: Options,
): Promise<number | void> {
  for (const agent of agents) await announceWorktree(context, agent, nameOf(agent.facts));
  if (detach)
    return context.print(
      { sessions: agents.map(({ facts }) => facts) },
      agents.map(({ id }) => id).join('\n'),
    );
  const exitCode = await followComparison(context, agents);
  await printComparison(context, agents[0]);
  if (close) await Promise.all(agents.map((agent) => agent.close()));
  if (isInteractive(context))
    context.notify(
      `To see a diff: holdfast worktree diff NAME\nTo keep one: holdfast worktree merge NAME --drop-others`,
    );
  return exitCode;
}

export const agentRun: CliCommand<Options> = {
  usage: 'agent run <agent> [prompt...]',
  summary: 'start a coding agent with a prompt and stream the turn',
  details: `"holdfast agent catalog" lists the agents. Several, joined by commas, each get the prompt in a worktree of their own, and their results are compared. On a terminal, you answer the agent's requests. Ctrl-C cancels the turn; closing the terminal leaves it running.\n\n${TURN_EXIT_CODES}`,
  examples: [
    "holdfast agent run qwen --name fix 'Make the tests pass'",
    "git diff | holdfast agent run opencode --plan --close --file - 'Review this'",
    "holdfast agent run qwen --mode auto-edit --allow 'Bash(npm test *)' 'Fix the build'",
    "holdfast agent run qwen --name docs --worktree --setup 'npm ci' -d 'Update the docs'",
    "holdfast agent run claude,codex --name fix --worktree 'Make the tests pass'",
  ],
  passesExitCode: true,
  configure(command) {
    addToolingOptions(addCreationOptions(addPromptOptions(command)))
      .option('-m, --model <model>', 'model to use, by id or label')
      .option('--effort <level>', 'reasoning effort, such as low or high')
      .addOption(
        new Option('--mode <mode>', 'what the agent may do without asking').choices([
          'default',
          'auto-edit',
          'yolo',
        ]),
      )
      .option('--plan', 'plan only: deny commands and edits');
    addRuleOptions(command)
      .option('--trust', "trust the repository's agent settings and hooks from now on")
      .option('--timeout <time>', 'cancel any turn that takes longer than this', parseDuration)
      .option(
        '--approval-timeout <time>',
        'deny any request that is unanswered for this long',
        parseDuration,
      )
      .addOption(new Option('--close', 'close the session when the turn ends').conflicts('detach'));
  },
  async run(context, [agentId = '', ...words], options) {
    const { name, title, sandbox, env } = options;
    const agentIds = agentId.split(',');
    if (!agentIds.every((each) => NAME_PATTERN.test(each)))
      throw new UsageError(
        'The first argument must be an agent, followed by the prompt. See "holdfast agent catalog".',
      );
    if (agentIds.length > 1 && !options.worktree)
      throw new UsageError("Several agents would overwrite each other's files. Add --worktree.");
    const strayRule = words.find((word) => /^(?:Bash|WebFetch)\(.*\)$/.test(word));
    if (strayRule && words.length > 1 && (options.allow ?? options.ask ?? options.deny))
      throw new UsageError(
        `${strayRule} would be part of the prompt. Give each rule its own --allow, --ask or --deny.`,
      );
    const permissionRules = interpretRules(context, options);
    const local = await context.isLocal();
    const prompt = await promptOf(words, options);
    const client = await context.client({ retryForever: true, human: isInteractive(context) });
    const tooling = await toolingParams(context, options);
    const params = {
      ...{ ...prompt, ...tooling, name, title, sandbox, env, labels: options.label },
      ...{ node: options.node, nodeLabels: options.nodeLabel },
      ...{ modelId: options.model, approvalMode: options.mode, planMode: options.plan },
      ...{ turnTimeoutMs: options.timeout, approvalTimeoutMs: options.approvalTimeout },
      ...{ effort: options.effort, trust: options.trust },
      permissionRules,
      callerEnv: local ? ownEnvironment(tooling.cwd, false) : undefined,
    };
    if (agentIds.length > 1)
      return runComparison(context, await client.compare({ ...params, agentIds }), options);
    const creating = client.createAgent({ ...params, agentId }).then(async (agent) => {
      await announceWorktree(context, agent, 'The agent');
      return agent;
    });
    if (options.detach) {
      const { id, turnId, facts } = await creating;
      return context.print({ turnId, session: facts }, id);
    }
    const exitCode = await followTurn(
      context,
      creating.then((agent) => ({ agent, turnId: agent.turnId ?? '', after: 0 })),
    );
    const agent = await creating;
    if ((options.mcp ?? options.extension) && !context.json)
      for (const { serverId, error } of (await agent.call('agent.mcp', {})).servers)
        if (error)
          context.notify(`The MCP server ${serverId} was not available to the agent. ${error}`);
    if (options.close) await agent.close();
    else if (isInteractive(context))
      context.notify(`To continue: holdfast agent attach ${nameOf(agent.facts)}`);
    return exitCode;
  },
};
