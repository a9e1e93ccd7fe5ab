// The page of an agent session, with its tabs.
import type { AgentFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { Tabs } from '../components/tabs.js';
import { Details } from '../sessions/details.js';
import { useClock, useQuery, useApp } from '../state/hooks.js';
import { Changes } from './changes.js';
import { ContextUse } from './context-use.js';
import { Conversation } from './conversation.js';
import { Files } from './files.js';
import { isInProgress, Tasks } from './tasks.js';

export function AgentView({ facts }: { facts: AgentFacts }): ReactNode {
  const { can } = useApp();
  const { sessionId, workspace, worktree, phase, reachable } = facts;
  const tasks = useQuery(
    'task.list',
    reachable ? { sessionId } : undefined,
    `${phase} ${useClock(3000)}`,
  );
  const seesFiles = reachable && (can.operate || (can.browse && workspace !== undefined));
  return (
    <div className="agent-view">
      <ContextUse facts={facts} />
      <Tabs
        sessionId={sessionId}
        label="About this agent"
        tabs={[
          { name: 'Conversation', panel: <Conversation facts={facts} /> },
          reachable &&
            can.browse &&
            workspace &&
            worktree && {
              name: 'Changes',
              panel: (
                <Changes
                  workspaceId={workspace.workspaceId}
                  worktreeId={worktree.id}
                  version={phase}
                />
              ),
            },
          seesFiles && { name: 'Files', panel: <Files sessionId={sessionId} version={phase} /> },
          reachable && {
            name: 'Tasks',
            count: tasks.data?.tasks.filter(isInProgress).length,
            panel: <Tasks query={tasks} />,
          },
          {
            name: 'Details',
            panel: (
              <div className="column">
                <Details facts={facts} />
              </div>
            ),
          },
        ]}
      />
    </div>
  );
}
