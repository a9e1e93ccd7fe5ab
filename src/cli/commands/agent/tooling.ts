// `holdfast agent skills`, `mcp` and `extensions`: show and change an agent's tools.
import { Option } from 'commander';
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { Operation } from '../../../protocol/session.js';
import type { Pin } from '../../../protocol/tooling.js';
import { Notifier } from '../../../system/timers.js';
import { suggestValues } from '../../completion/suggested-values.js';
import { table } from '../../io/table.js';
import { UsageError } from '../../io/usage-error.js';
import { collectValues } from '../../options/option-values.js';
import { resolvePins } from '../../options/resolve-workspace.js';
import { nameOf } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';

const POLL_MS = 100;
const ACTIONS = ['add', 'remove', 'enable', 'disable', 'restart'] as const;

async function waitForOperation(
  context: Context,
  agent: AgentHandle,
  { operationId }: { operationId: string },
): Promise<Operation> {
  for (let notified = false; ; await new Notifier().wait(POLL_MS)) {
    const { operation } = await agent.call('session.operation', { operationId });
    if (operation.status !== 'pending' && operation.status !== 'running') return operation;
    if (operation.status === 'pending' && !notified)
      context.notify(
        'Waiting for the current turn to end. The change applies even if you exit now.',
      );
    notified ||= operation.status === 'pending';
  }
}

export const agentSkills: CliCommand = {
  usage: 'agent skills <session>',
  summary: "list an agent's skills",
  purpose: 'read',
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
  summary: "list or change an agent's MCP servers",
  details: `Actions: ${ACTIONS.join(', ')}. A change applies from the next turn. Exits with 1 if the server fails.`,
  examples: ['holdfast agent mcp fix', 'holdfast agent mcp fix add docs'],
  configure(command) {
    suggestValues(command, 'action', ACTIONS);
  },
  async run(context, [target, given, serverId]) {
    const action = ACTIONS.find((each) => each === given);
    if (given !== undefined && !(action && serverId))
      throw new UsageError(`Expected an action (${ACTIONS.join(', ')}) followed by a server.`);
    const agent = await context.agent(target);
    let result = await agent.call('agent.mcp', {});
    let outcome: Operation | undefined;
    if (action && serverId) {
      outcome = await waitForOperation(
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
        if (error && (serverId === undefined || serverId === id)) context.notify(`${id}: ${error}`);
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
  summary: "list, add, upgrade or remove an agent's extensions",
  details:
    'If a change fails, the session accepts no prompts until you use --retry or --rollback, or make another change.',
  examples: [
    'holdfast agent extensions fix --use review',
    'holdfast agent extensions fix --use review@1 --drop lint',
    'holdfast agent extensions fix --rollback',
  ],
  configure(command) {
    command
      .option(
        '--use <name[@revision]>',
        'add or upgrade an extension (default revision: latest; repeatable)',
        collectValues,
      )
      .option('--drop <name>', 'remove an extension (repeatable)', collectValues)
      .addOption(new Option('--retry', 'retry the failed change').conflicts(['use', 'drop']))
      .addOption(
        new Option('--rollback', 'undo the failed change').conflicts(['use', 'drop', 'retry']),
      );
  },
  async run(context, [target], { use = [], drop = [], retry, rollback }) {
    const agent = await context.agent(target);
    const before = await agent.call('agent.extensions', {});
    const unpinned = drop.find(
      (name) => !before.extensions.some(({ extensionId }) => extensionId === name),
    );
    if (unpinned) throw new Error(`${nameOf(agent.facts)} does not use the extension ${unpinned}.`);
    let outcome: Operation | undefined;
    if (retry ?? rollback) {
      const params = {
        operationId: before.operation?.operationId ?? '',
        recoverPrevious: rollback,
      };
      outcome = await waitForOperation(
        context,
        agent,
        await agent.call('agent.resumeExtensions', params),
      );
    } else if (use.length + drop.length > 0) {
      const { workspaceId } = agent.facts.workspace ?? {};
      if (!workspaceId)
        throw new Error(
          `${nameOf(agent.facts)} can't use extensions, because it was not started in a workspace.`,
        );
      const added = await resolvePins(await context.client(), workspaceId, use);
      const replaced = [...drop, ...added.map(({ extensionId }) => extensionId)];
      const extensions = [
        ...before.extensions.filter(({ extensionId }) => !replaced.includes(extensionId)),
        ...added,
      ];
      outcome = await waitForOperation(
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
        `${operation.message}\nRun "holdfast agent extensions ${nameOf(agent.facts)}" with --retry or --rollback.`,
      );
    return Number(outcome?.status === 'failed');
  },
};
