// `holdfast agent set`: shows or changes an agent's model, effort, mode and rules.
import { Option } from 'commander';
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { PermissionRules } from '../../../protocol/agent-methods.js';
import type { ApprovalMode } from '../../../protocol/agent.js';
import { quote } from '../../../protocol/errors.js';
import type { Result } from '../../../protocol/methods.js';
import { progressRows, todoBlock } from '../../conversation/agent-state.js';
import { block } from '../../conversation/styles.js';
import { printable } from '../../io/printable.js';
import { table } from '../../io/table.js';
import { collectValues } from '../../options/option-values.js';
import { addRuleOptions, interpretRules, type RuleOptions } from '../../options/rule-options.js';
import { nameOf } from '../../resolve-session.js';
import { callWhileStarting } from '../common/call-while-starting.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';

interface Options extends RuleOptions {
  model?: string;
  effort?: string;
  mode?: ApprovalMode;
  plan?: boolean;
  removeRule?: string[];
}

const RULE_KINDS = ['allow', 'ask', 'deny'] as const;

function changedRules(current: PermissionRules, options: Options): PermissionRules {
  const { removeRule = [] } = options;
  const unknown = removeRule.find(
    (rule) => !RULE_KINDS.some((kind) => current[kind].includes(rule)),
  );
  if (unknown !== undefined) throw new Error(`The session has no rule ${quote(unknown)}.`);
  const changed = (kind: keyof PermissionRules): string[] => [
    ...new Set([
      ...current[kind].filter((rule) => !removeRule.includes(rule)),
      ...(options[kind] ?? []),
    ]),
  ];
  return { allow: changed('allow'), ask: changed('ask'), deny: changed('deny') };
}

async function change(context: Context, agent: AgentHandle, options: Options): Promise<void> {
  const { model: modelId, effort, mode, plan: planMode, allow, ask, deny, removeRule } = options;
  const before = await agent.call('agent.approval', {});
  const permissionRules = changedRules(before.permissionRules, options);
  const changesModel = (modelId ?? effort) !== undefined;
  if (changesModel) {
    const expectedRevision = before.session.modelSelection.revision;
    await callWhileStarting(context, agent, 'agent.setModel', {
      modelId,
      effort,
      expectedRevision,
    });
  }
  if ((mode ?? planMode ?? allow ?? ask ?? deny ?? removeRule) === undefined) return;
  await callWhileStarting(context, agent, 'agent.setApproval', {
    approvalMode: mode ?? before.approvalMode,
    ...{ planMode, permissionRules, expectedRevision: before.approvalRevision },
  }).catch((error: unknown) => {
    if (changesModel && !context.json)
      context.notify('The model or effort was changed, but the mode and rules were not.');
    throw error;
  });
}

function describe(approval: Result<'agent.approval'>, available: Result<'agent.models'>): string {
  const { approvalMode, availableApprovalModes, planMode, permissionRules } = approval;
  const { models, efforts = [], modelSelection, session } = available;
  const withChoices = (value: string, choices: string[]): string =>
    choices.length > 0 ? `${value}  (choices: ${choices.join(', ')})` : value;
  const settings = [
    ['Model', modelSelection.modelId ?? "the agent's own choice"],
    ['Effort', withChoices(modelSelection.effort ?? "the agent's own choice", efforts)],
    ['Mode', withChoices(approvalMode, availableApprovalModes)],
    ['Plan mode', planMode ? 'on' : 'off'],
    ['Repository', session.trusted ? 'trusted' : 'not trusted'],
  ];
  // Not a table, which would truncate these lines to the window.
  const lists = {
    Rules: RULE_KINDS.flatMap((kind) =>
      permissionRules[kind].map((rule) => `${kind.padEnd(5)}  ${rule}`),
    ),
    Models: models.map(({ modelId, label }) =>
      label === modelId ? label : `${modelId}  (${label})`,
    ),
  };
  return [
    table([...settings, ...progressRows(session)]),
    ...Object.entries(lists).map(
      ([heading, lines]) => lines.length > 0 && block(heading, lines.map(printable)),
    ),
    todoBlock(session),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export const agentSet: CliCommand<Options> = {
  usage: 'agent set <session>',
  summary: "show or change an agent's model, effort, mode and rules",
  details:
    'The mode and rules apply at once; the model and effort apply from the next turn. Prints the settings with their choices, the token usage and the to-do list.',
  examples: [
    'holdfast agent set fix',
    'holdfast agent set fix --model large --effort high',
    "holdfast agent set fix --mode auto-edit --allow 'Bash(npm test *)' --remove-rule Bash",
  ],
  configure(command) {
    command
      .option('-m, --model <model>', 'model to use, by id or label')
      .option('--effort <level>', 'reasoning effort, such as low or high')
      .addOption(
        new Option('--mode <mode>', 'what the agent may do without asking').choices([
          'default',
          'auto-edit',
          'auto',
          'yolo',
        ]),
      )
      .option('--plan', 'plan only: deny commands and edits')
      .option('--no-plan', 'end plan mode');
    addRuleOptions(command).option(
      '--remove-rule <rule>',
      'remove an allow, ask or deny rule (repeatable)',
      collectValues,
    );
  },
  async run(context, [target], options) {
    const rules = interpretRules(context, options);
    const agent = await context.agent(target);
    await change(context, agent, { ...options, ...rules });
    const approval = await agent.call('agent.approval', {});
    // `peek` avoids starting the agent, which may be unable to start, only to show its settings.
    const available = await agent.call('agent.models', { peek: true });
    await context.print({ ...approval, ...available }, describe(approval, available));
    if (available.models.length === 0 && available.session.phase === 'created' && !context.json)
      context.notify(`The models of ${nameOf(agent.facts)} are listed after its first turn.`);
  },
};
