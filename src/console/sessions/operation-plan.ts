// Decides what a close, archive or delete would do to sessions, and words it for a confirmation.
import type { SessionFacts } from 'holdfast/browser';
import { pluralize } from '../components/format.js';
import { isLive, resultOf } from '../state/status.js';

export const VERBS = {
  close: { label: 'Close', doing: 'Closing', done: 'closed' },
  archive: { label: 'Archive', doing: 'Archiving', done: 'archived' },
  unarchive: { label: 'Unarchive', doing: 'Unarchiving', done: 'unarchived' },
  delete: { label: 'Delete', doing: 'Deleting', done: 'deleted' },
};

export type OperationType = keyof typeof VERBS;

/** The number of follow-ups that each agent has queued. An agent that did not reply is absent. */
export type QueueLengths = ReadonlyMap<string, number>;

const NAMES_SHOWN = 3;
const NAME_LENGTH = 40;

export function isDone(type: OperationType, { lifecycle, archived }: SessionFacts): boolean {
  return { close: lifecycle === 'closed', archive: archived, unarchive: !archived, delete: false }[
    type
  ];
}

export function applies(type: OperationType, facts: SessionFacts): boolean {
  const allows = (action: string): boolean => facts.nextActions.includes(`session.${action}`);
  // An archive closes the session first. A forgotten node's sessions can be closed but not archived.
  return (
    !isDone(type, facts) &&
    (allows(type) || (type === 'archive' && facts.reachable && allows('close')))
  );
}

export function hasQueue({ nextActions }: SessionFacts): boolean {
  return nextActions.includes('agent.queue');
}

export function queuedIn(facts: SessionFacts): number {
  return (facts.kind === 'agent' && facts.queuedFollowUps) || 0;
}

/** Describes a change after which the person might decide differently. Output alone is not one. */
export function changeSince(
  type: OperationType,
  before: SessionFacts,
  now: SessionFacts,
): string | undefined {
  if (type === 'unarchive') return undefined;
  if (type === 'delete') {
    if (now.archived && !before.archived) return 'It was archived.';
    if (now.title !== before.title) return 'It was renamed.';
    const result = isLive(before) && now.kind === 'terminal' && resultOf(now);
    if (result) return `It ended: ${result[0]}.`;
  } else if (!isLive(now)) return undefined;
  if (now.kind === 'agent' && before.kind === 'agent')
    return now.admittedAt === before.admittedAt ? undefined : 'It began a new turn.';
  if (now.kind === 'agent' || before.kind === 'agent' || !isLive(now)) return undefined;
  if (
    before.activity.state === 'prompt' &&
    ['busy', 'needs_input', 'idle'].includes(now.activity.state)
  )
    return 'It began a command.';
  const isTakenOver = now.attention === 'user_takeover' && before.attention !== 'user_takeover';
  return isTakenOver ? 'Someone took control of it.' : undefined;
}

/** Returns the running tasks, at any depth, that end with `targets` and are not among them. */
export function tasksEndedWith(
  targets: readonly SessionFacts[],
  sessions: ReadonlyMap<string, SessionFacts>,
): SessionFacts[] {
  const ids = new Set(targets.map(({ sessionId }) => sessionId));
  const isBelowTarget = (facts?: SessionFacts): boolean =>
    facts?.parentId !== undefined &&
    (ids.has(facts.parentId) || isBelowTarget(sessions.get(facts.parentId)));
  return [...sessions.values()].filter(
    (facts) => isLive(facts) && !ids.has(facts.sessionId) && isBelowTarget(facts),
  );
}

export function namesOf(sessions: readonly SessionFacts[]): string {
  const names = sessions.slice(0, NAMES_SHOWN).map(({ title, sessionId }) => {
    const letters = [...(title || sessionId)];
    return letters.slice(0, NAME_LENGTH).join('') + (letters.length > NAME_LENGTH ? '…' : '');
  });
  const others = sessions.length - names.length;
  return names.join(', ') + (others > 0 ? ` and ${others.toLocaleString('en')} more` : '');
}

export interface Consequence {
  text: string;
  sessions: SessionFacts[];
  /** Whether work is lost. */
  harmful: boolean;
}

/** Returns the harmful consequences first. */
export function consequencesOf(
  type: OperationType,
  targets: readonly SessionFacts[],
  sessions: ReadonlyMap<string, SessionFacts>,
  queues: QueueLengths,
): Consequence[] {
  if (type === 'unarchive') return [];
  const tasks = tasksEndedWith(targets, sessions);
  const ending = [...targets.filter(isLive), ...tasks];
  const ended = new Set(ending.map(({ sessionId }) => sessionId));
  const queuedBy = ({ sessionId }: SessionFacts): number => queues.get(sessionId) ?? 0;
  const followUps = ending.reduce((sum, facts) => sum + queuedBy(facts), 0);
  const live = targets.filter(isLive);
  const erased = type === 'delete' ? targets : [];
  const line = (
    noun: string,
    effect: string,
    concerned: SessionFacts[],
    { harmful = true, count = concerned.length } = {},
  ): Consequence | [] =>
    count > 0 ? { text: `${pluralize(count, noun)} ${effect}`, sessions: concerned, harmful } : [];
  return [
    line(
      'running terminal',
      'will be ended',
      live.filter(({ kind }) => kind === 'terminal'),
    ),
    line(
      'agent',
      'will be stopped in the middle of a turn',
      live.filter((facts) => facts.kind === 'agent' && facts.activeTurnId),
    ),
    line(
      'idle agent',
      'will take no more prompts',
      live.filter((facts) => facts.kind === 'agent' && !facts.activeTurnId),
      { harmful: false },
    ),
    line('running task', 'will be ended too', tasks),
    line('queued follow-up', 'will be dropped', ending.filter(queuedBy), { count: followUps }),
    line(
      'agent',
      'did not reply, and may have queued follow-ups, which would be dropped',
      ending.filter((facts) => hasQueue(facts) && !queues.has(facts.sessionId)),
    ),
    line(
      'archived session',
      'will be erased',
      erased.filter(({ archived }) => archived),
    ),
    line(
      'task',
      'of a running agent will be erased, which the agent may still need',
      erased.filter(
        ({ parentId = '' }) =>
          sessions.get(parentId)?.lifecycle === 'running' && !ended.has(parentId),
      ),
    ),
    // A task shares its parent's worktree.
    line(
      'git worktree',
      'will stay on disk',
      targets.filter(({ worktree, parentId }) => worktree && !parentId),
      { harmful: false },
    ),
  ]
    .flat()
    .sort((a, b) => Number(b.harmful) - Number(a.harmful));
}
