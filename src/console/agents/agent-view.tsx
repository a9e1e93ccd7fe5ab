// The page of an agent session, with its tabs.
import type { AgentFacts } from 'holdfast/browser';
import { useMemo, type ReactNode } from 'react';
import { Tabs } from '../components/tabs.js';
import { Changes } from '../files/changes.js';
import { Files } from '../files/files.js';
import { Details } from '../sessions/details.js';
import { useClock, useQuery, useApp } from '../state/hooks.js';
import { ContextUse } from './context-use.js';
import { Conversation } from './conversation.js';
import { isInProgress, Tasks } from './tasks.js';
import { PageSession } from './tool-paths.js';

export function AgentView({ facts }: { facts: AgentFacts }): ReactNode {
  const { can } = useApp();
  const { sessionId, cwd, lifecycle, workspace, worktree, phase, reachable } = facts;
  const tasks = useQuery(
    'task.list',
    reachable ? { sessionId } : undefined,
    `${phase} ${useClock(3000)}`,
  );
  const page = useMemo(() => ({ sessionId, cwd }), [sessionId, cwd]);
  const seesFiles = reachable && (can.operate || (can.browse && workspace !== undefined));
  return (
    <div className="agent-view">
      <ContextUse facts={facts} />
      <Tabs
        sessionId={sessionId}
        label="About this agent"
        tabs={[
          {
            name: 'Conversation',
            panel: (
              <PageSession value={page}>
                <Conversation facts={facts} />
              </PageSession>
            ),
          },
          reachable &&
            can.browse &&
            workspace &&
            worktree && {
              name: 'Changes',
              panel: <Changes facts={facts} />,
            },
          seesFiles && {
            name: 'Files',
            panel: (
              <Files
                sessionId={sessionId}
                version={phase}
                mayUpload={can.operate && lifecycle !== 'closed'}
              />
            ),
          },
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
