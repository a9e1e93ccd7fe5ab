// Handlers for the `task.*` methods.
import { KILL_WAIT_MS } from '../../../machines/session.js';
import type { Task } from '../../protocol/tooling.js';
import type { Handlers } from '../../session/handler.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import { steadyNow } from '../../system/clock.js';
import type { AgentSession } from '../agent-session.js';
import { taskEvents, taskOutput } from '../tasks/task-output.js';
import { findTask, lookUpTask, markCancelled, pageAfter, taskIds, taskOf } from '../tasks/tasks.js';
import { beginOperation } from '../turn/turns.js';
import { withReceipt } from './with-receipt.js';

export const TASK_HANDLERS: Handlers<`task.${'list' | 'get' | 'events' | 'cancel'}`, AgentSession> =
  {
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
        return { task, output: found.monitor ? '' : await taskOutput(session, found.child) };
      },
    },

    'task.events': {
      async reply(session, params, _, { fit }) {
        const found = findTask(session, params.taskId);
        const task = taskOf(session, found);
        const { entries, cursor, hasMore } = await taskEvents(
          session,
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

    // Ending the task is idempotent and comes first, so a crash never leaves a receipt without its
    // effect.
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
          !monitor && child.chart.lifecycle !== 'closed' && child.chart.teardown !== 'idle';
        while (closing() && (await child.transitioned.wait(deadline - steadyNow(), signal)));
        return { operationId, task: taskOf(session, findTask(session, taskId)) };
      },
    },
  };
