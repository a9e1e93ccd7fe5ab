// Derives what needs a person's attention, most urgent first.
import type { Action, SessionFacts, TerminalFacts } from 'holdfast/browser';
import { useMemo } from 'react';
import { useObservable } from './observable.js';
import type { NodeFacts } from './overview.js';
import { statusOf } from './status.js';
import { dismissed } from './storage.js';
import { useApp } from './hooks.js';

/** Older failures appear only in the list of sessions. */
const FAILURE_MS = 86_400_000;

/** A key identifies one occurrence, so a new question or failure shows again after a dismissal. */
export type Need = { key: string } & (
  | { kind: 'approval'; action: Action; session?: SessionFacts }
  | { kind: 'input'; session: TerminalFacts }
  | { kind: 'failure'; session: SessionFacts }
  | { kind: 'node'; node: NodeFacts }
);

type SessionNeed = Extract<Need, { kind: 'input' | 'failure' }>;

/** Whether a program is blocked until the person answers. These come before all other needs. */
export function awaitsAnswer({ kind }: Need): boolean {
  return kind === 'approval' || kind === 'input';
}

function needOf(session: SessionFacts): SessionNeed | [] {
  const [[, tone], { sessionId, lifecycle }] = [statusOf(session), session];
  if (session.kind === 'terminal' && tone === 'waiting' && session.attention !== 'user_takeover')
    return {
      key: `${sessionId}:${session.lastSeq}`,
      kind: 'input',
      session,
    };
  // A task's exit code goes to its parent agent, so it needs no person.
  const isFinishedTask = session.parentId && lifecycle === 'exited';
  if (
    tone !== 'bad' ||
    lifecycle === 'closed' ||
    isFinishedTask ||
    (lifecycle === 'exited' && session.lastActive + FAILURE_MS < Date.now())
  )
    return [];
  const occurrence = session.kind === 'agent' ? session.admittedAt : lifecycle;
  return { key: `${sessionId}:${occurrence}`, kind: 'failure', session };
}

export function useNeeds(): Need[] {
  const { overview } = useApp();
  const { sessions } = useObservable(overview.listing);
  const [actions, nodes, dismissedKeys] = [
    useObservable(overview.actions),
    useObservable(overview.nodes),
    useObservable(dismissed),
  ];
  const hidden = useMemo(() => new Set(dismissedKeys.split(' ')), [dismissedKeys]);
  return useMemo(() => {
    const others = [...sessions.values()]
      .flatMap(needOf)
      .filter(({ key }) => !hidden.has(key))
      .sort((a, b) => a.session.createdAt - b.session.createdAt);
    return [
      ...actions.map((action): Need => ({
        key: `${action.sessionId}:${action.actionId}`,
        kind: 'approval',
        action,
        session: sessions.get(action.sessionId),
      })),
      ...others.filter(({ kind }) => kind === 'input'),
      ...(nodes ?? []).flatMap((node): Need | [] =>
        node.state === 'unreachable' ? { key: node.node, kind: 'node', node } : [],
      ),
      ...others.filter(({ kind }) => kind === 'failure').reverse(),
    ];
  }, [sessions, actions, nodes, hidden]);
}

/** A card's identity. A terminal that moves from one question to the next keeps its card. */
export function nameOf(need: Need): string {
  return need.kind === 'input' ? need.session.sessionId : need.key;
}

export function headlineOf(need: Need): string {
  if (need.kind === 'node') return `The node ${need.node.node} is unreachable`;
  const title = need.session?.title ?? 'An agent';
  if (need.kind !== 'approval') return `${title}: ${statusOf(need.session)[0]}`;
  const { type = 'approval', toolName } = need.action;
  return type === 'approval' ? `${title} asks to use ${toolName}` : `${title} has a ${type}`;
}
