// The Conversation tab: an agent's transcript, pending actions, queue and prompt box.
import type { AgentFacts } from 'holdfast/browser';
import { useEffect, useRef, useState, type DragEvent, type ReactNode } from 'react';
import { Badge } from '../components/badge.js';
import { useObservable } from '../state/observable.js';
import { sessionHref } from '../state/route.js';
import { isLive, statusOfAction } from '../state/status.js';
import { useClock, useQuery, useApp } from '../state/hooks.js';
import { ActionCard, discardStaleReplies } from './action-card.js';
import { AgentLogin } from './agent-login.js';
import { Composer } from './composer.js';
import { attachFiles } from './prompt-draft.js';
import { Queue } from './queue.js';
import { StrandedDraft } from './stranded-draft.js';
import { Todos } from './todos.js';
import { Transcript, type TranscriptHandle } from './transcript.js';
import { useKeyboardPadding } from './use-keyboard-padding.js';

export function Conversation({ facts }: { facts: AgentFacts }): ReactNode {
  const { can, overview } = useApp();
  const { sessionId, lastSeq, activeTurnId, openActions, queuedFollowUps, todos = [] } = facts;
  const isAvailable = isLive(facts) && facts.reachable;
  // Polled, because other clients can change the queue and that emits no event.
  const queue = useQuery(
    'agent.queue',
    isAvailable ? { sessionId, action: 'list' } : undefined,
    `${activeTurnId} ${queuedFollowUps} ${useClock(3000)}`,
  );
  const allActionIds = useObservable(overview.inbox)?.items.flatMap(
    ({ action }) => action?.actionId ?? [],
  );
  const { actions } =
    useQuery(
      'agent.actions',
      isAvailable ? { sessionId, includeChildren: can.browse } : undefined,
      `${openActions && lastSeq} ${allActionIds}`,
    ).data ?? {};
  useEffect(() => actions && discardStaleReplies(sessionId, actions), [sessionId, actions]);
  const { sessions } = overview.listing.get();
  const frame = useRef<HTMLDivElement>(null);
  useKeyboardPadding(frame);
  const transcript = useRef<TranscriptHandle>(null);
  const canPrompt = can.operate && isAvailable;
  const [isDropping, setDropping] = useState(false);
  // A file that is dropped beside the prompt box would otherwise replace the page.
  const acceptFiles = (event: DragEvent): boolean => {
    const accepts = canPrompt && event.dataTransfer.types.includes('Files');
    if (accepts) event.preventDefault();
    return accepts;
  };
  return (
    <div
      ref={frame}
      className={isDropping ? 'conversation dropping' : 'conversation'}
      onDragOver={(event) => setDropping(acceptFiles(event))}
      onDragLeave={({ currentTarget, relatedTarget }) => {
        if (!(relatedTarget instanceof Node && currentTarget.contains(relatedTarget)))
          setDropping(false);
      }}
      onDrop={(event) => {
        setDropping(false);
        if (acceptFiles(event)) attachFiles(sessionId, [...event.dataTransfer.files], facts);
      }}
    >
      <Transcript ref={transcript} facts={facts}>
        {actions?.map((action, index) => (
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
        <Queue facts={facts} query={queue} />
        {can.operate && !isLive(facts) && <StrandedDraft sessionId={sessionId} />}
        {canPrompt && (
          <Composer
            facts={facts}
            isQueuePaused={queue.data?.paused === true}
            onSend={() => transcript.current?.jumpToLatest()}
          />
        )}
      </div>
    </div>
  );
}
