// Diagrams of the statecharts, drawn from the charts themselves.
import type { AnyStateMachine, AnyStateNode } from 'xstate';
import { approvalMachine } from '../../machines/approval.js';
import { extensionsMachine } from '../../machines/extensions.js';
import { leaseMachine } from '../../machines/lease.js';
import { monitorMachine } from '../../machines/monitor.js';
import { runtimeMachine } from '../../machines/runtime.js';
import { sessionMachine } from '../../machines/session.js';
import { supervisedMachine } from '../../machines/supervised.js';
import { supervisionMachine } from '../../machines/supervision.js';
import { turnMachine } from '../../machines/turn.js';
import { worktreeMachine } from '../../machines/worktree.js';

function arrowsOf(node: AnyStateNode): string[] {
  const labels = new Map<string, string[]>();
  for (const { eventType, target, guard } of [
    ...[...node.transitions.values()].flat(),
    ...(node.always ?? []),
  ]) {
    const event = eventType.replace(/^xstate\.after\.(\w+).*/, 'after $1');
    // Only a transition with no event is named for its guard.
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

The charts in \`machines/\` are the only place where a lifecycle is decided. These diagrams show their changes of state, and leave out the events that change none and the guards on events.

## A session

\`lifecycle\` follows the process, and \`teardown\` follows a close; the two run side by side. A method is valid when the chart takes the event of its name, which is where \`nextActions\` and \`invalid_lifecycle\` come from.

${diagram(sessionMachine)}

## A turn

It runs beside an agent session's lifecycle. The innermost state is the \`phase\`.

${diagram(turnMachine)}

## An agent's process

${diagram(runtimeMachine)}

## An approval

${diagram(approvalMachine)}

## A change of extensions

${diagram(extensionsMachine)}

## A worktree

The protocol shows \`discarding\` as \`removing\`.

${diagram(worktreeMachine)}

## A lease

The state is the kind of caller that holds it. An event that the chart does not take is a \`lease_conflict\`.

${diagram(leaseMachine)}

## A monitor

The protocol shows \`holding\` and \`kept\` as \`matched\`.

${diagram(monitorMachine)}

## A supervised child

Each shard of a supervisor, and each service of \`holdfast up\`, has one.

${diagram(supervisedMachine)}

## The supervision tree

Stages start in order and stop in reverse. When one child is given up, all are stopped.

${diagram(supervisionMachine)}
`;
}
