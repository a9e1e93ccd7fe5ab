// `holdfast agent skills`, `mcp` and `extensions`: what an agent has to work with.
import { Option } from 'commander';
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { Operation } from '../../../protocol/session.js';
import type { Pin } from '../../../protocol/tooling.js';
import { Notifier } from '../../../system/timers.js';
import { UsageError, type CliCommand } from '../shared/command.js';
import type { Context } from '../shared/context.js';
import { collectValues } from '../../options/option-values.js';
import { nameOf } from '../../resolve-session.js';
import { resolvePins } from '../../options/resolve-workspace.js';
import { table } from '../../io/table.js';

const LOOK_MS = 100;
const ACTIONS = ['add', 'remove', 'enable', 'disable', 'restart'] as const;

async function outcomeOf(
  context: Context,
  agent: AgentHandle,
  { operationId }: { operationId: string },
): Promise<Operation> {
  for (let told = false; ; await new Notifier().wait(LOOK_MS)) {
    const { operation } = await agent.call('session.operation', { operationId });
    if (operation.status !== 'pending' && operation.status !== 'running') return operation;
    if (operation.status === 'pending' && !told)
      context.notify('Waiting until the agent is between turns. It goes on if you leave.');
    told ||= operation.status === 'pending';
  }
}

export const agentSkills: CliCommand = {
  usage: 'agent skills <session>',
  summary: "list an agent's skills",
  examples: ['holdfast agent skills fix'],
  async run(context, [target]) {
    const result = await (await context.agent(target)).call('agent.skills', {});
    const rows = result.skills.map(({ name, extensionId = '-', description }) => [
      name,
      extensionId,
      description,
    ]);
    await context.print(result, table([['SKILL', 'EXTENSION', 'DESCRIPTION'], ...rows]));
  },
};

export const agentMcp: CliCommand = {
  usage: 'agent mcp <session> [action] [server]',
  summary: "list an agent's MCP servers, or change one for its next turn",
  details: `The action is ${ACTIONS.join(', ')}. The status is 1 if that server fails.`,
  examples: ['holdfast agent mcp fix', 'holdfast agent mcp fix add docs'],
  async run(context, [target, given, serverId]) {
    const action = ACTIONS.find((each) => each === given);
    if (given !== undefined && !(action && serverId))
      throw new UsageError(`Give one of ${ACTIONS.join(', ')}, and then a server.`);
    const agent = await context.agent(target);
    let result = await agent.call('agent.mcp', {});
    let outcome: Operation | undefined;
    if (action && serverId) {
      outcome = await outcomeOf(
        context,
        agent,
        await agent.call('agent.manageMcp', {
          action,
          serverId,
          expectedRevision: result.revision,
        }),
      );
      result = await agent.call('agent.mcp', {});
    }
    const { servers, availableServers } = result;
    const rows = [
      ...servers.map((each) => [
        each.serverId,
        each.status,
        each.tools.map(({ name }) => name).join(', ') || '-',
      ]),
      ...availableServers.flatMap((each) =>
        servers.some((own) => own.serverId === each.serverId)
          ? []
          : [[each.serverId, 'not added', '-']],
      ),
    ];
    await context.print(result, table([['SERVER', 'STATUS', 'TOOLS'], ...rows]));
    if (!context.json)
      for (const { serverId: id, error } of servers)
        if (error && id === (serverId ?? id)) context.notify(`${id}: ${error}`);
    return Number(outcome?.status === 'failed');
  },
};

interface Options {
  use?: string[];
  drop?: string[];
  retry?: boolean;
  rollback?: boolean;
}

function pinRows(state: string, pins: Pin[]): string[][] {
  return pins.map(({ extensionId, packageRevision, settingsRevision }) => [
    `${extensionId}@${packageRevision}`,
    String(settingsRevision),
    state,
  ]);
}

export const agentExtensions: CliCommand<Options> = {
  usage: 'agent extensions <session>',
  summary: "list an agent's extensions, or pin, upgrade or drop some",
  details:
    'After a change that fails, the session takes no turn until --retry, --rollback or another change.',
  examples: [
    'holdfast agent extensions fix --use review',
    'holdfast agent extensions fix --use review@1 --drop lint',
    'holdfast agent extensions fix --rollback',
  ],
  configure(command) {
    command
      .option(
        '--use <name[@revision]>',
        'pin it, by default at its newest (repeatable)',
        collectValues,
      )
      .option('--drop <name>', 'unpin it (repeatable)', collectValues)
      .addOption(
        new Option('--retry', 'try the change that failed again').conflicts(['use', 'drop']),
      )
      .addOption(
        new Option('--rollback', 'give that change up').conflicts(['use', 'drop', 'retry']),
      );
  },
  async run(context, [target], { use = [], drop = [], retry, rollback }) {
    const agent = await context.agent(target);
    const before = await agent.call('agent.extensions', {});
    const stranger = drop.find(
      (name) => !before.extensions.some(({ extensionId }) => extensionId === name),
    );
    if (stranger) throw new Error(`${nameOf(agent.facts)} has not pinned ${stranger}.`);
    let outcome: Operation | undefined;
    if (retry ?? rollback) {
      const params = {
        operationId: before.operation?.operationId ?? '',
        recoverPrevious: rollback,
      };
      outcome = await outcomeOf(context, agent, await agent.call('agent.resumeExtensions', params));
    } else if (use.length + drop.length > 0) {
      const { workspaceId } = agent.facts.workspace ?? {};
      if (!workspaceId)
        throw new Error(
          `Extensions belong to a workspace, and ${nameOf(agent.facts)} was started in none.`,
        );
      const fresh = await resolvePins(await context.client(), workspaceId, use);
      const leaving = [...drop, ...fresh.map(({ extensionId }) => extensionId)];
      const extensions = [
        ...before.extensions.filter(({ extensionId }) => !leaving.includes(extensionId)),
        ...fresh,
      ];
      outcome = await outcomeOf(
        context,
        agent,
        await agent.call('agent.applyExtensions', {
          extensions,
          expectedConfigRevision: before.revision,
        }),
      );
    }

    const result = outcome ? await agent.call('agent.extensions', {}) : before;
    const { extensions, requestedExtensions, operation } = result;
    const waiting = requestedExtensions.filter(
      (pin) => !extensions.some((each) => JSON.stringify(each) === JSON.stringify(pin)),
    );
    const rows = [
      ...pinRows('in effect', extensions),
      ...pinRows(operation?.status ?? '', waiting),
    ];
    await context.print(result, table([['EXTENSION', 'SETTINGS', 'STATE'], ...rows]));
    if (operation?.status === 'failed' && !context.json)
      context.notify(
        `${operation.message}\nGo on with "holdfast agent extensions ${nameOf(agent.facts)}" and --retry or --rollback.`,
      );
    return Number(outcome?.status === 'failed');
  },
};
