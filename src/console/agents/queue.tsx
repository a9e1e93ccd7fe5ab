// An agent's queued follow-ups, with controls to edit, withdraw and resume them.
import { describePause, type AgentFacts, type Params, type Result } from 'holdfast/browser';
import { CirclePause, Pencil, Play, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { pluralize } from '../components/format.js';
import { useActions, useApp, type Query } from '../state/hooks.js';
import { useDraft } from './drafts.js';
import { edits, FollowUpEditor } from './follow-up-editor.js';

type Listing = Result<'agent.queue'>;

/** Says what the waiting follow-ups are waiting for. */
function statusOf({ paused, pausedBy }: Listing, facts: AgentFacts, count: number): string {
  const subject = pluralize(count, 'follow-up');
  if (paused) return `${subject} paused because ${describePause(pausedBy)}`;
  if (facts.phase === 'cancelling') return `${subject} queued. The cancel will pause the queue.`;
  if (!facts.activeTurnId && !facts.capabilities.canSend)
    return `${subject} queued until the agent can take a prompt again`;
  return `${subject} queued`;
}

export function Queue({ facts, query }: { facts: AgentFacts; query: Query<Listing> }): ReactNode {
  const { can, overview } = useApp();
  const { sessionId } = facts;
  const run = useActions();
  const [{ messageId: editedId }] = useDraft(edits, sessionId);
  // An edit that is restored with the page must not take the focus.
  const [wasOpenedHere, setOpenedHere] = useState(false);
  const { data: listing, reload } = query;
  const waiting = listing?.messages.filter(({ state }) => state === 'queued') ?? [];
  const isEditing = editedId !== '' && can.operate;
  if (!listing || (waiting.length === 0 && !isEditing)) return null;
  const change = (name: string, params: Omit<Params<'agent.queue'>, 'sessionId'>): void =>
    run(name, async (mutate) =>
      overview.note(
        (await mutate('agent.queue', { sessionId, ...params }).finally(reload)).session,
      ),
    );
  return (
    <div className="queue" role="group" aria-label="Queued follow-ups">
      {waiting.length > 0 && (
        <div className="line">
          <p className={listing.paused ? 'note warning' : 'note'} role="status">
            {listing.paused && <CirclePause size={14} aria-hidden />}
            {statusOf(listing, facts, waiting.length)}
          </p>
          <span className="spacer" />
          {listing.paused && can.operate && (
            <Button icon={Play} onClick={() => change('Resume', { action: 'resume' })}>
              Resume
            </Button>
          )}
        </div>
      )}
      <ol tabIndex={can.operate ? undefined : 0}>
        {waiting.map(({ id, revision, text, truncated, attachments = [] }) => (
          <li key={id} className="line" aria-current={id === editedId || undefined}>
            <span className="clipped">
              {[text, ...attachments.map(({ name }) => name)].filter(Boolean).join(' · ')}
            </span>
            <span className="spacer" />
            {/* An edit replaces the whole message, so it is offered only if the whole message is here. */}
            {can.operate && !isEditing && !truncated && attachments.length === 0 && (
              <Button
                look="quiet"
                icon={Pencil}
                label="Edit"
                onClick={() => {
                  edits.change(sessionId, { messageId: id, revision, text });
                  setOpenedHere(true);
                }}
              />
            )}
            {can.operate && (
              <Button
                look="quiet"
                icon={X}
                label="Withdraw"
                onClick={() => change('Withdraw', { action: 'withdraw', messageId: id })}
              />
            )}
          </li>
        ))}
      </ol>
      {isEditing && (
        <FollowUpEditor
          sessionId={sessionId}
          message={waiting.find(({ id }) => id === editedId)}
          autoFocus={wasOpenedHere}
          onSaved={reload}
        />
      )}
    </div>
  );
}
