// Generates docs/statecharts.md, with a Mermaid diagram of each chart in machines/.
import type { AnyStateMachine, AnyStateNode } from 'xstate';
import { approvalMachine } from '../../machines/approval.js';
import { extensionsMachine } from '../../machines/extensions.js';
import { leaseMachine } from '../../machines/lease.js';
import { monitorMachine } from '../../machines/monitor.js';
import { runtimeMachine } from '../../machines/runtime.js';
import { sessionMachine } from '../../machines/session.js';
import { shellMachine } from '../../machines/shell.js';
import { supervisedMachine } from '../../machines/supervised.js';
import { supervisionMachine } from '../../machines/supervision.js';
import { turnMachine } from '../../machines/turn.js';
import { shipmentMachine } from '../../machines/shipment.js';
import { worktreeMachine } from '../../machines/worktree.js';

function arrowsOf(node: AnyStateNode): string[] {
  const labels = new Map<string, string[]>();
  for (const { eventType, target, guard } of [
    ...[...node.transitions.values()].flat(),
    ...(node.always ?? []),
  ]) {
    const event = eventType.replace(/^xstate\.after\.(\w+).*/, 'after $1');
    // An eventless transition is labelled with its guard instead.
    const label = event || (typeof guard === 'string' ? `if ${guard}` : '');
    for (const { key } of target ?? []) labels.set(key, [...(labels.get(key) ?? []), label]);
  }
  return [...labels].map(
    ([key, all]) => `${node.key} --> ${key}${all.join('') ? `: ${all.join(', ')}` : ''}`,
  );
}

function statesOf(parent: AnyStateNode): string[] {
  const children = Object.values(parent.states);
  const start = parent.type === 'compound' ? [`[*] --> ${parent.initial.target[0]?.key}`] : [];
  const nested = children
    .filter(({ states }) => Object.keys(states).length > 0)
    .flatMap((child) => [
      `state ${child.key} {`,
      ...statesOf(child).map((line) => `  ${line}`),
      '}',
    ]);
  return [...start, ...children.flatMap(arrowsOf), ...nested];
}

function diagram({ root }: AnyStateMachine): string {
  return [
    '```mermaid',
    'stateDiagram-v2',
    ...statesOf(root).map((line) => `  ${line}`),
    '```',
  ].join('\n');
}

export function statechartsPage(): string {
  return `# Statecharts

Every lifecycle in Holdfast is defined by a chart in \`machines/\`. These diagrams show the transitions between states. They omit events that don't change the state, and the guards on events.

## A session

\`lifecycle\` tracks the process and \`teardown\` tracks a close; the two regions run in parallel. A method is valid when the chart accepts the event with the method's name. That check produces both \`nextActions\` and the \`invalid_lifecycle\` error.

${diagram(sessionMachine)}

## A turn

This chart runs alongside an agent session's lifecycle. Its innermost state is the session's \`phase\`.

${diagram(turnMachine)}

## An agent's process

${diagram(runtimeMachine)}

## An approval

${diagram(approvalMachine)}

## A change of extensions

${diagram(extensionsMachine)}

## A worktree

The protocol reports \`discarding\` as \`removing\`.

${diagram(worktreeMachine)}

## A shipment

A [commit, merge, update or push](shipping.md) of a worktree. The signing steps have work to do only for a sandboxed agent.

${diagram(shipmentMachine)}

## A shell

The phases follow the [marks](exec.md#hooks) that the shell's hooks print. \`waits_for_input\` comes from the kernel's view of the process, and counts only when no mark can still arrive.

${diagram(shellMachine)}

## A lease

The state is the kind of caller that holds the lease. A request that the chart does not accept fails with \`lease_conflict\`.

${diagram(leaseMachine)}

## A monitor

The protocol reports \`holding\` and \`kept\` as \`matched\`.

${diagram(monitorMachine)}

## A supervised child

There is one instance of this chart for each of a supervisor's shards, and for each service that \`holdfast up\` runs.

${diagram(supervisedMachine)}

## The supervision tree

Stages start in order and stop in reverse. If one child fails too often to be restarted, all the children are stopped.

${diagram(supervisionMachine)}
`;
}
