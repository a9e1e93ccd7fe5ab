// Finds and describes an agent's tasks: its child sessions, and the monitors that it has set on them.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import type { Operation } from '../../protocol/session.js';
import type { Task } from '../../protocol/tooling.js';
import type { Session } from '../../session/session.js';
import { toDate } from '../../system/clock.js';
import { headOf } from '../../system/truncate-text.js';
import { isWatching, stateOf } from '../../terminal/monitors/monitor-record.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import type { AgentHost } from '../agent-host.js';
import type { AgentTables, MonitorTask } from '../core/state.js';
import type { Step } from '../core/step.js';
import type { StoreView } from '../core/store.js';

const MONITORS_KEPT = 256;
const TITLE_LENGTH = 200;

/** Times in page tokens are padded to this width, so that the tokens sort as text. */
const TIME_DIGITS = 15;

/** An agent session, as the owner of tasks. */
export interface TaskOwner {
  readonly store: StoreView;
  readonly host: Pick<AgentHost, 'family'>;
}

interface FoundTask {
  child: Session;
  monitor?: MonitorTask;
}

function childOf({ host, store: { id } }: TaskOwner, sessionId: string): Session | undefined {
  const child =
    host.family.childrenOf(id).some((each) => each.sessionId === sessionId) &&
    host.family.find(sessionId);
  return child && !child.store.chart.erased ? child : undefined;
}

export function lookUpTask(parent: TaskOwner, taskId: string): FoundTask | undefined {
  const monitor = parent.store.journal.table('monitors').get(taskId);
  const child = childOf(parent, monitor?.childSessionId ?? taskId);
  return child && { child, monitor };
}

export function findTask(parent: TaskOwner, taskId: string): FoundTask {
  const found = lookUpTask(parent, taskId);
  if (found) return found;
  throw new HoldfastError(
    'not_found',
    `The agent has no task ${quote(taskId)}. task.list lists its tasks.`,
    because('no_such_object', { kind: 'task' }),
  );
}

function monitorState(
  { child }: FoundTask,
  { monitorId, cancelledAt, createdAt }: MonitorTask,
): Pick<Task, 'state' | 'settledAt'> {
  const monitors = child instanceof TerminalSession ? child.monitors : undefined;
  const record = monitors?.find(monitorId);
  const matched = record && stateOf(record) === 'matched' && !isWatching(record);
  if (record && !matched && !child.store.finished) return { state: 'running' };
  const { keptSince, cutShort } = child.store.chart.context;
  const notifiedAt = monitors?.events.find((each) => each.monitorId === monitorId)?.at;
  const state = !matched && (cancelledAt ?? cutShort) ? 'cancelled' : 'completed';
  return { state, settledAt: cancelledAt ?? notifiedAt ?? keptSince ?? createdAt };
}

function childState(child: Session): Pick<Task, 'state' | 'settledAt' | 'exitCode'> {
  const facts = child.facts();
  const { keptSince, cutShort } = child.store.chart.context;
  if (facts.lostReason) return { state: 'failed', settledAt: keptSince };
  if (facts.kind === 'terminal') {
    const { exitCode, activity } = facts;
    if (!child.store.finished)
      return {
        state:
          activity.state === 'needs_input' && activity.confidence === 'certain'
            ? 'waiting'
            : 'running',
      };
    return {
      state: cutShort ? 'cancelled' : exitCode === 0 ? 'completed' : 'failed',
      exitCode,
      settledAt: keptSince,
    };
  }
  const { phase, openActions, updatedAt } = facts;
  if (phase === 'completed' || phase === 'failed' || phase === 'cancelled')
    return { state: phase, settledAt: updatedAt };
  return child.store.finished
    ? { state: 'cancelled', settledAt: keptSince }
    : { state: openActions > 0 ? 'waiting' : 'running' };
}

export function taskOf({ store }: TaskOwner, found: FoundTask): Task {
  const { child, monitor } = found;
  const common = { sessionId: store.id, childSessionId: child.store.id };
  if (monitor) {
    const { taskId, title, createdAt } = monitor;
    return {
      taskId,
      kind: 'monitor',
      title,
      createdAt,
      ...common,
      ...monitorState(found, monitor),
    };
  }
  const { kind, createdAt } = child.store.description;
  return {
    taskId: child.store.id,
    kind: kind === 'agent' ? 'child_agent' : 'background_shell',
    title: child.store.chart.context.title,
    createdAt,
    ...common,
    ...childState(child),
  };
}

/** The page token for the tasks that are older than this one. */
export function pageAfter({ createdAt, taskId }: Pick<Task, 'createdAt' | 'taskId'>): string {
  return `${String(createdAt).padStart(TIME_DIGITS, '0')}-${taskId}`;
}

/** The ids of the tasks after `page`, newest first. */
export function taskIds({ host, store: { id, journal } }: TaskOwner, page = '~'): string[] {
  const children = host.family
    .childrenOf(id)
    .map(({ sessionId: taskId, createdAt }) => ({ taskId, createdAt }));
  return [...children, ...journal.table('monitors').values()]
    .map(pageAfter)
    .filter((token) => token < page)
    .sort()
    .reverse()
    .map((token) => token.slice(TIME_DIGITS + 1));
}

/** Updates the task list after the agent's own `terminal.monitor` call has succeeded. */
export function recordMonitor(
  step: Step,
  { sessionId, action, definition }: Parsed<'terminal.monitor'>,
  monitorId: string,
): void {
  const taskId = `${sessionId}-${monitorId}`;
  const known = step.table('monitors').get(taskId);
  if (action === 'remove') return markCancelled(step, known);
  if (!definition) return;
  const title = headOf(Object.values(definition.condition).join(' '), TITLE_LENGTH);
  step.put('monitors', taskId, {
    taskId,
    childSessionId: sessionId,
    monitorId,
    createdAt: toDate(step.now),
    ...known,
    title,
  });
  step.prune('monitors', MONITORS_KEPT);
}

export function markCancelled(step: Step, monitor: MonitorTask | undefined): void {
  if (monitor) step.put('monitors', monitor.taskId, { cancelledAt: toDate(step.now), ...monitor });
}

/**
 * An operation as callers see it. The status of a task's cancel follows
 * the close of the task's session.
 */
export function shownOperation(
  { host, store: { id } }: TaskOwner,
  { turnId: _, serverId: __, taskId, ...operation }: AgentTables['operations'],
): Operation {
  if (taskId === undefined) return operation;
  const unclosed = host.family
    .childrenOf(id)
    .some((each) => each.sessionId === taskId && each.lifecycle !== 'closed');
  if (!unclosed) return { ...operation, status: 'completed' };
  const closeFailed = host.family.find(taskId)?.store.chart.teardown === 'idle';
  return closeFailed
    ? { ...operation, status: 'failed', failureCode: 'processes_survived' }
    : operation;
}

/** Also true while the shard is still loading, since its tasks are unknown until then. */
export function hasUnclosedTasks({ host: { family }, store: { id } }: TaskOwner): boolean {
  return (
    !family.complete ||
    family.expectedBy(id).length > 0 ||
    family.childrenOf(id).some(({ lifecycle }) => lifecycle !== 'closed')
  );
}
