// `holdfast agent set`: shows or changes how an agent works.
import { Option } from 'commander';
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { PermissionRules } from '../../../protocol/agent-methods.js';
import type { ApprovalMode } from '../../../protocol/agent.js';
import { quote } from '../../../protocol/errors.js';
import type { Result } from '../../../protocol/methods.js';
import type { CliCommand } from '../shared/command.js';
import type { Context } from '../shared/context.js';
import { collectValues } from '../../options/option-values.js';
import { printable } from '../../io/printable.js';
import { nameOf } from '../../resolve-session.js';
import { table } from '../../io/table.js';
import { progressRows, todoBlock } from '../../conversation/agent-state.js';
import { addRuleOptions, interpretRules, type RuleOptions } from '../../options/rule-options.js';
import { block } from '../../conversation/styles.js';
import { callWhileStarting } from '../shared/call-while-starting.js';

interface Options extends RuleOptions {
  model?: string;
  effort?: string;
  mode?: ApprovalMode;
  plan?: boolean;
  removeRule?: string[];
}

const RULE_KINDS = ['allow', 'ask', 'deny'] as const;

function changedRules(present: PermissionRules, options: Options): PermissionRules {
  const { removeRule = [] } = options;
  const stray = removeRule.find((rule) => !RULE_KINDS.some((kind) => present[kind].includes(rule)));
  if (stray !== undefined) throw new Error(`The session has no rule ${quote(stray)}.`);
  const changed = (kind: keyof PermissionRules): string[] => [
    ...new Set([
      ...present[kind].filter((rule) => !removeRule.includes(rule)),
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
      context.notify('The model or the effort was changed, but nothing else was.');
    throw error;
  });
}

function describe(approval: Result<'agent.approval'>, offer: Result<'agent.models'>): string {
  const { approvalMode, availableApprovalModes, planMode, permissionRules } = approval;
  const { models, efforts = [], modelSelection, session } = offer;
  const among = (value: string, choices: string[]): string =>
    choices.length > 0 ? `${value}  (choices: ${choices.join(', ')})` : value;
  const settings = [
    ['Model', modelSelection.modelId ?? "the agent's own choice"],
    ['Effort', among(modelSelection.effort ?? "the agent's own choice", efforts)],
    ['Mode', among(approvalMode, availableApprovalModes)],
    ['Plan mode', planMode ? 'on' : 'off'],
    ['Repository', session.trusted ? 'trusted' : 'not trusted'],
  ];
  // A table's last column is cut to the window, and these must be whole.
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
    'The mode and the rules apply at once, and the model and the effort from the next turn. It then shows the settings, their choices, what the agent has used, and its to-do list.',
  examples: [
    'holdfast agent set fix',
    'holdfast agent set fix --model large --effort high',
    "holdfast agent set fix --mode auto-edit --allow 'Bash(npm test *)' --remove-rule Bash",
  ],
  configure(command) {
    command
      .option('-m, --model <model>', "a model's id or label")
      .option('--effort <level>', 'how hard the model thinks')
      .addOption(
        new Option('--mode <mode>', 'what is allowed without asking').choices([
          'default',
          'auto-edit',
          'auto',
          'yolo',
        ]),
      )
      .option('--plan', 'have it plan: deny its commands and edits')
      .option('--no-plan', 'end plan mode');
    addRuleOptions(command).option(
      '--remove-rule <rule>',
      'take this rule out, whatever its kind (repeatable)',
      collectValues,
    );
  },
  async run(context, [target], options) {
    const rules = interpretRules(context, options);
    const agent = await context.agent(target);
    await change(context, agent, { ...options, ...rules });
    const approval = await agent.call('agent.approval', {});
    // To look at the settings is no reason to start an agent, which may be unable to start.
    const offer = await agent.call('agent.models', { peek: true });
    await context.print({ ...approval, ...offer }, describe(approval, offer));
    if (offer.models.length === 0 && offer.session.phase === 'created' && !context.json)
      context.notify(`The models of ${nameOf(agent.facts)} are known once it has run.`);
  },
};
