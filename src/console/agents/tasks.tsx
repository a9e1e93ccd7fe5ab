// The Tasks tab: the terminals, monitors and agents that an agent has started.
import type { Result, Task } from 'holdfast/browser';
import { ListTree, Radar } from 'lucide-react';
import type { ReactNode } from 'react';
import { Badge, KindIcon } from '../components/badge.js';
import { Button } from '../components/button.js';
import { QueryView, Empty } from '../components/states.js';
import type { ActionWork } from '../state/actions.js';
import { sessionHref } from '../state/route.js';
import type { Status } from '../state/status.js';
import { useAction, useApp, type Query } from '../state/hooks.js';

const STATES: Record<Task['state'], Status> = {
  running: ['Running', 'busy'],
  waiting: ['Waiting', 'waiting'],
  completed: ['Completed', 'good'],
  failed: ['Failed', 'bad'],
  cancelled: ['Cancelled', 'over'],
};

export function isInProgress({ state }: Task): boolean {
  return state === 'running' || state === 'waiting';
}

function TaskRow({ task, onChange }: { task: Task; onChange(): void }): ReactNode {
  const { can } = useApp();
  const [run, busy] = useAction();
  const { sessionId, taskId, childSessionId, kind, state, title } = task;
  const cancel: ActionWork = (mutate) =>
    mutate('task.cancel', { sessionId, taskId }).then(onChange);
  return (
    <li className="entry line">
      {kind === 'monitor' ? (
        <Radar size={16} role="img" aria-label="monitor" />
      ) : (
        <KindIcon kind={kind === 'child_agent' ? 'agent' : 'terminal'} />
      )}
      <span className="clipped">
        {can.browse ? <a href={sessionHref(childSessionId)}>{title}</a> : title}
      </span>
      <span className="spacer" />
      {can.operate && isInProgress(task) && (
        <Button look="quiet" busy={busy} onClick={() => run('Cancel the task', cancel)}>
          Cancel
        </Button>
      )}
      <Badge status={STATES[state]} />
    </li>
  );
}

export function Tasks({ query }: { query: Query<Result<'task.list'>> }): ReactNode {
  return (
    <QueryView to={query} what="the tasks">
      {({ tasks, nextPage }) =>
        tasks.length === 0 ? (
          <Empty icon={ListTree} title="No tasks">
            Ask the agent to start a server, a build or another agent with Holdfast's tools, and it
            shows here.
          </Empty>
        ) : (
          <div className="column padded">
            <ul className="card entries">
              {tasks.map((task) => (
                <TaskRow key={task.taskId} task={task} onChange={query.reload} />
              ))}
            </ul>
            {nextPage && (
              <p className="hint">
                These are the newest. <code>holdfast task ls</code> lists them all.
              </p>
            )}
          </div>
        )
      }
    </QueryView>
  );
}
