// Derives the inbox's items from a session's facts. It loads no schema, so clients can import it.
import type { Action } from './agent.js';
import type { InboxItem } from './inbox.js';
import type { SessionEvent, SessionFacts, TerminalFacts } from './session.js';

export const MAX_DETAIL_LENGTH = 500;

/** The events that report a result. A caller that is waiting for it removes its item a moment later. */
export const RESULT_EVENTS: SessionEvent['type'][] = [
  'exited',
  'lost',
  'command_finished',
  'completed',
  'failed',
  'cancelled',
];

/** The events that can add an item or change one. */
export const ADDING_EVENTS: SessionEvent['type'][] = [
  ...RESULT_EVENTS,
  'runtime_failed',
  'action_updated',
  'needs_input',
  'agent_state',
  'notification',
  'lease_changed',
];

/** The events that matter only in a session that has an item. */
export const REMOVING_EVENTS: SessionEvent['type'][] = [
  'seen',
  'closed',
  'renamed',
  'input',
  'command_started',
  'accepted',
  'agent_started',
];

/** The events after which the inbox may differ. */
export const INBOX_EVENTS = [...ADDING_EVENTS, ...REMOVING_EVENTS];

/** `occurrence` is the `seq` of a result's event, or an action's id. */
export function itemIdOf(sessionId: string, occurrence: number | string): string {
  return `${sessionId}.${occurrence}`;
}

export function detailOf(text: string | undefined): string | undefined {
  return text?.slice(0, MAX_DETAIL_LENGTH).replace(/[\ud800-\udbff]$/, '') || undefined;
}

/** An item without the fields that all of a session's items share. */
type Occurrence = Omit<InboxItem, 'node' | 'session'>;

function actionItem(action: Action): Occurrence {
  const { sessionId, actionId, type = 'approval', toolName, requestedAt: at, turnId } = action;
  const { command, paths, url, title, questions } = action;
  return {
    itemId: itemIdOf(sessionId, actionId),
    kind: type === 'question' ? 'question' : 'approval',
    at,
    summary: type === 'approval' ? `Asks to use ${toolName}` : `Has a ${type}`,
    detail: detailOf(questions?.[0]?.text ?? command ?? url ?? paths?.join(' ') ?? title),
    turnId,
    action,
  };
}

function questionItem(facts: TerminalFacts): Occurrence | undefined {
  const { sessionId, agent, question, activity, attention } = facts;
  // The person who has taken the terminal over is looking at its question.
  if (attention === 'user_takeover') return undefined;
  if (agent?.state === 'blocked')
    return {
      itemId: itemIdOf(sessionId, `blocked-${agent.since}`),
      kind: 'blocked',
      at: agent.since,
      summary: `${agent.agentId} needs an answer`,
      detail: detailOf(agent.detail),
    };
  if (agent || !question) return undefined;
  return {
    itemId: itemIdOf(sessionId, `input-${question.number}`),
    kind: 'input',
    at: question.at,
    summary: activity.secret ? 'Needs a password' : 'Needs input',
    detail: question.fullScreen ? undefined : detailOf(question.line.trim()),
    fullScreen: question.fullScreen,
    secret: activity.secret || undefined,
  };
}

/** `actions` are the session's open actions, which its facts only count. */
export function inboxItemsOf(facts: SessionFacts, actions: readonly Action[] = []): InboxItem[] {
  const { sessionId, kind, name, title, lifecycle, labels, parentId, node, unseen = [] } = facts;
  if (lifecycle === 'closed') return [];
  const terminal = facts.kind === 'terminal' ? facts : undefined;
  const question = terminal && questionItem(terminal);
  const occurrences: Occurrence[] = [
    ...actions.map(actionItem),
    ...(question && question.itemId !== facts.dismissedItemId ? [question] : []),
    ...unseen
      // An agent rings when it blocks or finishes, and that is an item already.
      .filter((each) => each.kind !== 'notification' || !terminal?.agent)
      .map(({ seq, ...each }) => ({ itemId: itemIdOf(sessionId, seq), ...each })),
  ];
  const session = { sessionId, kind, name, title, lifecycle, labels, parentId };
  return occurrences.map((each) => ({ ...each, node, session }));
}

/** `at` is when the node was last heard from. */
export function nodeItem(node: string, at: number): InboxItem {
  return { itemId: `node.${node}`, kind: 'node', at, summary: 'Unreachable', node };
}
