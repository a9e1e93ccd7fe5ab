// An agent's queued follow-ups, with controls to edit, withdraw and resume them.
import type { Params, Result } from 'holdfast/browser';
import { Pencil, Play, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Dialog, Field } from '../components/dialog.js';
import { showModal } from '../app/modal.js';
import type { Mutate } from '../state/actions.js';
import { useActions, useApp, type Query } from '../state/hooks.js';

export function Queue({
  sessionId,
  query,
}: {
  sessionId: string;
  query: Query<Result<'agent.queue'>>;
}): ReactNode {
  const { can } = useApp();
  const run = useActions();
  const waiting = query.data?.messages.filter(({ state }) => state === 'queued') ?? [];
  if (waiting.length === 0) return null;
  const updateQueue = (
    mutate: Mutate,
    params: Omit<Params<'agent.queue'>, 'sessionId'>,
  ): Promise<unknown> => mutate('agent.queue', { sessionId, ...params }).finally(query.reload);
  const edit = (messageId: string, expectedRevision: number, text: string): void =>
    showModal((close) => (
      <Dialog
        title="Edit the follow-up"
        onClose={close}
        submit={{
          label: 'Save',
          run: (field, mutate) =>
            updateQueue(mutate, {
              action: 'edit',
              messageId,
              expectedRevision,
              text: field('text'),
            }),
        }}
      >
        <Field label="Prompt">
          <textarea name="text" rows={6} defaultValue={text} required />
        </Field>
      </Dialog>
    ));
  return (
    <div className="queue" role="group" aria-label="Queued follow-ups">
      <div className="line hint">
        {query.data?.paused ? 'Queued, and paused after a denial or an unfinished turn' : 'Queued'}
        <span className="spacer" />
        {query.data?.paused && can.operate && (
          <Button
            icon={Play}
            onClick={() => run('Resume', (mutate) => updateQueue(mutate, { action: 'resume' }))}
          >
            Resume
          </Button>
        )}
      </div>
      <ol>
        {waiting.map(({ id, revision, text, truncated, attachments = [] }) => (
          <li key={id} className="line">
            <span className="clipped">
              {[text, ...attachments.map(({ name }) => name)].filter(Boolean).join(' · ')}
            </span>
            <span className="spacer" />
            {/* An edit replaces the whole message, so it is offered only if the whole message is here. */}
            {can.operate && !truncated && attachments.length === 0 && (
              <Button
                look="quiet"
                icon={Pencil}
                label="Edit"
                onClick={() => edit(id, revision, text)}
              />
            )}
            {can.operate && (
              <Button
                look="quiet"
                icon={X}
                label="Withdraw"
                onClick={() =>
                  run('Withdraw', (mutate) =>
                    updateQueue(mutate, { action: 'withdraw', messageId: id }),
                  )
                }
              />
            )}
          </li>
        ))}
      </ol>
    </div>
  );
}
