// The `holdfast node` commands: list, drain, resume and forget.
import type { Client } from '../../client/client.js';
import type { NodeFacts } from '../../protocol/node.js';
import { Notifier } from '../../system/timers.js';
import { table } from '../io/table.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

const POLL_MS = 500;

function sessionsText(count: number): string {
  return `${count} ${count === 1 ? 'session' : 'sessions'}`;
}

function rowOf({
  node,
  state,
  silent,
  sessions,
  capacity,
  version,
  labels,
  agents,
}: NodeFacts): string[] {
  const pairs = Object.entries(labels).map((label) => label.join('='));
  return [
    ...[node, silent && state !== 'unreachable' ? `${state} (silent)` : state],
    ...[`${sessions}/${capacity}`, version, agents.join(',') || '-', pairs.join(',') || '-'],
  ];
}

async function waitUntilEmpty(client: Client, facts: NodeFacts): Promise<NodeFacts> {
  while (facts.sessions > 0) {
    await new Notifier().wait(POLL_MS);
    const { nodes } = await client.call('node.list', {});
    const current = nodes.find(({ node }) => node === facts.node);
    if (current?.state !== 'draining')
      throw new Error(
        `The node ${facts.node} became ${current?.state ?? 'forgotten'} before its sessions had finished.`,
      );
    facts = current;
  }
  return facts;
}

function printNode(context: Context, facts: NodeFacts): Promise<void> {
  const { node, state, sessions } = facts;
  return context.print({ node: facts }, `${node} is ${state}, with ${sessionsText(sessions)}.`);
}

export const nodeLs: CliCommand = {
  usage: 'node ls',
  summary: 'list the nodes',
  examples: ['holdfast node ls'],
  async run(context) {
    const { nodes } = await (await context.client()).call('node.list', {});
    const header = ['NODE', 'STATE', 'SESSIONS', 'VERSION', 'AGENTS', 'LABELS'];
    await context.print({ nodes }, table([header, ...nodes.map(rowOf)]));
  },
};

export const nodeDrain: CliCommand<{ wait?: boolean }> = {
  usage: 'node drain <node>',
  summary: 'stop starting new sessions on a node',
  details:
    'Existing sessions keep running. The node stays drained across restarts, until "holdfast node resume".',
  examples: ['holdfast node drain build-1 --wait'],
  configure(command) {
    command.option('-w, --wait', "wait until the node's last session has finished");
  },
  async run(context, [node = ''], { wait }) {
    const client = await context.client();
    const { node: facts } = await client.call('node.drain', { node });
    if (wait && facts.sessions > 0) context.notify(`Waiting for ${sessionsText(facts.sessions)}.`);
    await printNode(context, wait ? await waitUntilEmpty(client, facts) : facts);
  },
};

export const nodeResume: CliCommand = {
  usage: 'node resume <node>',
  summary: 'let a drained node accept new sessions again',
  examples: ['holdfast node resume build-1'],
  async run(context, [node = '']) {
    await printNode(context, (await (await context.client()).call('node.resume', { node })).node);
  },
};

export const nodeForget: CliCommand = {
  usage: 'node forget <node>',
  summary: 'remove a stopped or unreachable node from the fleet',
  details:
    'Its unfinished sessions are permanently marked as lost. If the node comes back, it ends them and rejoins.',
  examples: ['holdfast node forget build-1'],
  async run(context, [node = '']) {
    const result = await (await context.client()).call('node.forget', { node });
    await context.print(result, `${node} is forgotten, with ${sessionsText(result.lost)} lost.`);
  },
};
