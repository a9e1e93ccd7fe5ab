// Handlers for the `task.*` methods.
import { KILL_WAIT_MS } from '../../../machines/session.js';
import type { Task } from '../../protocol/tooling.js';
import { steadyNow } from '../../system/clock.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import type { AgentHost } from '../agent-host.js';
import { beginOperation } from '../core/operations.js';
import type { Steps } from '../core/step.js';
import { taskEvents, taskOutput } from '../tasks/task-output.js';
import {
  findTask,
  lookUpTask,
  markCancelled,
  pageAfter,
  taskIds,
  taskOf,
  type TaskOwner,
} from '../tasks/tasks.js';
import type { HandlerGroup } from './deps.js';
import { withReceipt } from './with-receipt.js';

interface Deps extends TaskOwner {
  readonly host: Pick<AgentHost, 'family' | 'settings'>;
  readonly steps: Steps;
}

export const TASK_HANDLERS = {
  'task.list': {
    reply(session, { limit, page }, _, { fit }) {
      const tasks: Task[] = [];
      const ids = taskIds(session, page);
      for (let taskId; tasks.length < limit && (taskId = ids.shift());) {
        const found = lookUpTask(session, taskId);
        if (found) tasks.push(taskOf(session, found));
      }
      return fit(limit, (size) => {
        const last = (ids.length > 0 || size < tasks.length) && tasks.slice(0, size).at(-1);
        return { tasks: tasks.slice(0, size), nextPage: last ? pageAfter(last) : undefined };
      });
    },
  },

  'task.get': {
    async reply(session, { taskId }) {
      const found = findTask(session, taskId);
      const task = taskOf(session, found);
      return {
        task,
        output: found.monitor ? '' : await taskOutput(session.host.family, found.child),
      };
    },
  },

  'task.events': {
    async reply(session, params, _, { fit }) {
      const found = findTask(session, params.taskId);
      const task = taskOf(session, found);
      const { entries, cursor, hasMore } = await taskEvents(
        session.host.family,
        found.child,
        params,
        found.monitor?.monitorId,
      );
      return fit(Math.max(entries.length, 1), (size) => ({
        events: entries.slice(0, size).map(({ event }) => event),
        cursor: (size < entries.length && entries[size - 1]?.cursor) || cursor,
        hasMore: hasMore || size < entries.length,
        task,
      }));
    },
  },

  // Ending the task is idempotent and comes first, so a crash never leaves
  // a receipt without its effect.
  'task.cancel': {
    apply(session, { taskId }, call) {
      const found = findTask(session, taskId);
      const { child, monitor } = found;
      const running = taskOf(session, found).state === 'running';
      if (!monitor) child.teardown.begin('requested');
      else if (running && child instanceof TerminalSession)
        child.monitors.control(monitor.monitorId, { type: 'remove' }, {});
      return withReceipt(session, call, (step) => {
        if (running) markCancelled(step, monitor);
        return { operationId: beginOperation(step, 'cancel_task', { taskId }) };
      });
    },
    async reply(session, { taskId }, { operationId = '' }, { signal }) {
      const { child, monitor } = findTask(session, taskId);
      const deadline =
        steadyNow() + session.host.settings['supervisor.closeGrace'] + 2 * KILL_WAIT_MS;
      const closing = (): boolean =>
        !monitor &&
        child.store.chart.lifecycle !== 'closed' &&
        child.store.chart.teardown !== 'idle';
      // Wait until the task has closed, or the deadline passes.
      while (closing() && (await child.store.transitioned.wait(deadline - steadyNow(), signal)));
      return { operationId, task: taskOf(session, findTask(session, taskId)) };
    },
  },
} satisfies HandlerGroup<Deps>;
