// The `holdfast node` commands: list, drain, resume and forget.
import type { Client } from '../../client/client.js';
import type { NodeFacts } from '../../protocol/node.js';
import { Notifier } from '../../system/timers.js';
import type { CliCommand } from './shared/command.js';
import type { Context } from './shared/context.js';
import { table } from '../io/table.js';

const LOOK_MS = 500;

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

async function untilEmpty(client: Client, facts: NodeFacts): Promise<NodeFacts> {
  while (facts.sessions > 0) {
    await new Notifier().wait(LOOK_MS);
    const { nodes } = await client.call('node.list', {});
    const now = nodes.find(({ node }) => node === facts.node);
    if (now?.state !== 'draining')
      throw new Error(`The node ${facts.node} is ${now?.state ?? 'forgotten'}, and was not empty.`);
    facts = now;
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
    const head = ['NODE', 'STATE', 'SESSIONS', 'VERSION', 'AGENTS', 'LABELS'];
    await context.print({ nodes }, table([head, ...nodes.map(rowOf)]));
  },
};

export const nodeDrain: CliCommand<{ wait?: boolean }> = {
  usage: 'node drain <node>',
  summary: 'have a node take no new sessions',
  details: 'Its sessions go on. It stays so across restarts, until "node resume".',
  examples: ['holdfast node drain build-1 --wait'],
  configure(command) {
    command.option('-w, --wait', 'return once its last session has finished');
  },
  async run(context, [node = ''], { wait }) {
    const client = await context.client();
    const { node: facts } = await client.call('node.drain', { node });
    if (wait && facts.sessions > 0) context.notify(`Waiting for ${sessionsText(facts.sessions)}.`);
    await printNode(context, wait ? await untilEmpty(client, facts) : facts);
  },
};

export const nodeResume: CliCommand = {
  usage: 'node resume <node>',
  summary: 'have a drained node take sessions again',
  examples: ['holdfast node resume build-1'],
  async run(context, [node = '']) {
    await printNode(context, (await (await context.client()).call('node.resume', { node })).node);
  },
};

export const nodeForget: CliCommand = {
  usage: 'node forget <node>',
  summary: 'give up a node that is stopped or unreachable',
  details:
    'Its unfinished sessions become lost, for good. If the node returns, it ends them and joins again.',
  examples: ['holdfast node forget build-1'],
  async run(context, [node = '']) {
    const result = await (await context.client()).call('node.forget', { node });
    await context.print(result, `${node} is forgotten, with ${sessionsText(result.lost)} lost.`);
  },
};
