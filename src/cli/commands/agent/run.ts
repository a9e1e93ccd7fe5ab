// `holdfast agent run`: creates an agent session, and streams its first turn.
import { Option } from 'commander';
import type { ApprovalMode } from '../../../protocol/agent.js';
import { NAME_PATTERN } from '../../../protocol/names.js';
import { nameOf } from '../../resolve-session.js';
import { followTurn, TURN_EXIT_CODES } from '../../conversation/follow-turn.js';
import { addPromptOptions, promptOf, type PromptOptions } from '../../options/prompt-options.js';
import { UsageError, type CliCommand } from '../shared/command.js';
import { parseDuration } from '../../options/option-values.js';
import { addCreationOptions, ownEnvironment } from '../../options/start-options.js';
import { addRuleOptions, interpretRules, type RuleOptions } from '../../options/rule-options.js';
import { isInteractive } from '../../conversation/action-prompter.js';
import {
  addToolingOptions,
  toolingParams,
  type ToolingOptions,
} from '../../options/tooling-options.js';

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

export const agentRun: CliCommand<Options> = {
  usage: 'agent run <agent> [prompt...]',
  summary: 'start a coding agent with a prompt, and stream its turn',
  details: `On a terminal you answer its approvals and questions. Ctrl-C cancels the turn, and a hang-up leaves it running. ${TURN_EXIT_CODES}`,
  examples: [
    "holdfast agent run qwen --name fix 'Make the tests pass'",
    "git diff | holdfast agent run opencode --plan --close --file - 'Review this'",
    "holdfast agent run qwen --mode auto-edit --allow 'Bash(npm test *)' 'Fix the build'",
    "holdfast agent run qwen --name docs --worktree --setup 'npm ci' -d 'Update the docs'",
  ],
  passesExitCode: true,
  configure(command) {
    addToolingOptions(addCreationOptions(addPromptOptions(command)))
      .option('-m, --model <model>', "a model's id or label")
      .option('--effort <level>', 'how hard the model thinks')
      .addOption(
        new Option('--mode <mode>', 'what is allowed without asking').choices([
          'default',
          'auto-edit',
          'yolo',
        ]),
      )
      .option('--plan', 'have it plan: deny its commands and edits');
    addRuleOptions(command)
      .option('--trust', "let the repository's agent settings and hooks apply, from now on")
      .option('--timeout <time>', 'cancel a turn after so long', parseDuration)
      .option(
        '--approval-timeout <time>',
        'deny what has not been answered after so long',
        parseDuration,
      )
      .addOption(
        new Option('--close', 'close the session when the turn has ended').conflicts('detach'),
      );
  },
  async run(context, [agentId = '', ...words], options) {
    const { name, title, sandbox, env } = options;
    if (!NAME_PATTERN.test(agentId))
      throw new UsageError(
        'Name the agent before the prompt. "holdfast agent catalog" lists them.',
      );
    const stray = words.find((word) => /^(?:Bash|WebFetch)\(.*\)$/.test(word));
    if (stray && words.length > 1 && (options.allow ?? options.ask ?? options.deny))
      throw new UsageError(
        `${stray} would be part of the prompt. Give each rule its own --allow, --ask or --deny.`,
      );
    const permissionRules = interpretRules(context, options);
    const local = await context.isLocal();
    const prompt = await promptOf(words, options);
    const client = await context.client({ retryForever: true, human: isInteractive(context) });
    const tooling = await toolingParams(context, options);
    const creating = client
      .createAgent({
        ...{ ...prompt, ...tooling, agentId, name, title, sandbox, env, labels: options.label },
        ...{ node: options.node, nodeLabels: options.nodeLabel },
        ...{ modelId: options.model, approvalMode: options.mode, planMode: options.plan },
        ...{ turnTimeoutMs: options.timeout, approvalTimeoutMs: options.approvalTimeout },
        ...{ effort: options.effort, trust: options.trust },
        permissionRules,
        callerEnv: local ? ownEnvironment(tooling.cwd, false) : undefined,
      })
      .then(async (agent) => {
        const { worktree, workspace } = agent.facts;
        if (worktree && !context.json)
          context.notify(`It works on the branch ${worktree.branch}, in ${worktree.path}.`);
        if (worktree && workspace) {
          const named = { workspaceId: workspace.workspaceId, worktreeId: worktree.id };
          // The session exists, so a failure to ask must not fail its start.
          const found = await client.call('worktree.inspect', named).catch(() => undefined);
          if (found?.worktree.warning) context.notify(found.worktree.warning);
        }
        return agent;
      });
    if (options.detach) {
      const { id, turnId, facts } = await creating;
      return context.print({ turnId, session: facts }, id);
    }
    const status = await followTurn(
      context,
      creating.then((agent) => ({ agent, turnId: agent.turnId ?? '', after: 0 })),
    );
    const agent = await creating;
    if ((options.mcp ?? options.extension) && !context.json)
      for (const { serverId, error } of (await agent.call('agent.mcp', {})).servers)
        if (error) context.notify(`The agent did not have the server ${serverId}. ${error}`);
    if (options.close) await agent.close();
    else if (isInteractive(context))
      context.notify(`"holdfast agent attach ${nameOf(agent.facts)}" goes on with it.`);
    return status;
  },
};
