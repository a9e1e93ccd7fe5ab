// The Conversation tab: an agent's transcript, pending actions, queue and prompt box.
import type { AgentFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { Badge } from '../components/badge.js';
import { useObservable } from '../state/observable.js';
import { sessionHref } from '../state/route.js';
import { isLive, statusOfAction } from '../state/status.js';
import { useClock, useQuery, useApp } from '../state/hooks.js';
import { ActionCard } from './action-card.js';
import { AgentLogin } from './agent-login.js';
import { Composer } from './composer.js';
import { Queue } from './queue.js';
import { Todos } from './todos.js';
import { Transcript } from './transcript.js';

export function Conversation({ facts }: { facts: AgentFacts }): ReactNode {
  const { can, overview } = useApp();
  const { sessionId, lastSeq, activeTurnId, openActions, todos = [] } = facts;
  const isAvailable = isLive(facts) && facts.reachable;
  // Polled, because other clients can change the queue and that emits no event.
  const queue = useQuery(
    'agent.queue',
    isAvailable ? { sessionId, action: 'list' } : undefined,
    `${activeTurnId} ${useClock(3000)}`,
  );
  const allActionIds = useObservable(overview.actions).map(({ actionId }) => actionId);
  const { actions = [] } =
    useQuery(
      'agent.actions',
      isAvailable ? { sessionId, includeChildren: can.browse } : undefined,
      `${openActions && lastSeq} ${allActionIds}`,
    ).data ?? {};
  const { sessions } = overview.listing.get();
  return (
    <div className="conversation">
      <Transcript facts={facts}>
        {actions.map((action, index) => (
          <div key={action.sessionId + action.actionId} className="card need waiting">
            {action.sessionId !== sessionId && (
              <div className="line">
                <a href={sessionHref(action.sessionId)}>
                  {sessions.get(action.sessionId)?.title ?? 'A child agent'}
                </a>
                <Badge status={statusOfAction(action)} />
              </div>
            )}
            <ActionCard action={action} place={actions.length - index} />
          </div>
        ))}
        <AgentLogin facts={facts} />
      </Transcript>
      <div className="column">
        {todos.length > 0 && <Todos todos={todos} current />}
        <Queue sessionId={sessionId} query={queue} />
        {can.operate && isAvailable && <Composer facts={facts} onQueued={queue.reload} />}
      </div>
    </div>
  );
}
