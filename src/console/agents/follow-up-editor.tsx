// The field in which a person edits a queued follow-up. The edit is a draft, and outlasts the follow-up.
import type { Result } from 'holdfast/browser';
import { useEffect, useRef, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Problem } from '../components/states.js';
import { useRefusal } from '../components/use-refusal.js';
import { hasCode, Refusal } from '../state/errors.js';
import { useAction } from '../state/hooks.js';
import { Unsaved } from './draft-parts.js';
import { Drafts, useDraft } from './drafts.js';
import { submitsField } from './enter-key.js';
import { prependPrompt } from './prompt-draft.js';

/** Each session's edit in progress. `revision` is the follow-up's when the edit began. */
export const edits = new Drafts(
  'edit.',
  { messageId: '', revision: 0, text: '' },
  ({ messageId }) => !messageId,
);

interface Props {
  sessionId: string;
  /** Undefined once the follow-up has begun or been withdrawn. */
  message?: Result<'agent.queue'>['messages'][number];
  autoFocus: boolean;
  onSaved(): void;
}

export function FollowUpEditor({ sessionId, message, autoFocus, onSaved }: Props): ReactNode {
  const [{ messageId, revision, text }, isUnsaved] = useDraft(edits, sessionId);
  const form = useRef<HTMLFormElement>(null);
  const refusal = useRefusal(form);
  // After a conflict the reloaded queue shows what happened, in words that fit the case.
  const [run, busy] = useAction((error) => {
    if (!hasCode(error, 'revision_conflict')) refusal.show(error);
  });
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    if (!autoFocus || !field.current) return;
    field.current.focus();
    field.current.selectionStart = field.current.value.length;
  }, [autoFocus]);
  const hasChanged = message !== undefined && message.revision !== revision;
  const isApplied = hasChanged && message.text === text;
  useEffect(() => {
    // The page was reloaded before the reply to Save came.
    if (isApplied && !busy) edits.discard(sessionId);
  }, [isApplied, busy, sessionId]);
  const close = (): void => {
    if (form.current?.contains(document.activeElement))
      form.current
        .closest('.conversation')
        ?.querySelector<HTMLElement>('.composer textarea')
        ?.focus();
    edits.discard(sessionId);
  };
  const submit = (): void => {
    if (!message) {
      prependPrompt(sessionId, { text, files: [] }, {});
      return close();
    }
    if (!text.trim())
      return refusal.show(
        new Refusal("A follow-up can't be empty. Withdraw it instead.", ['text']),
      );
    const expectedRevision = message.revision;
    refusal.clear();
    run('Save', async (mutate) => {
      const params = { sessionId, messageId, expectedRevision, text };
      await mutate('agent.queue', { ...params, action: 'edit' }).finally(onSaved);
      const latest = edits.get(sessionId);
      if (latest.messageId !== messageId) return;
      // Text that was typed meanwhile stays, as an edit of what has just been saved.
      if (latest.text === text) close();
      else edits.change(sessionId, { revision: expectedRevision + 1 });
    });
  };
  return (
    <form
      ref={form}
      className="follow-up-editor"
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
    >
      <textarea
        aria-label="Edited follow-up"
        rows={2}
        ref={field}
        value={text}
        onChange={({ target }) => edits.change(sessionId, { text: target.value })}
        onKeyDown={(event) => {
          // One stray Escape must not discard changed text.
          if (event.key === 'Escape' && text === message?.text) close();
          if (!submitsField(event)) return;
          event.preventDefault();
          submit();
        }}
      />
      {!message && (
        <Problem>This follow-up has begun or was withdrawn, so it can't be changed.</Problem>
      )}
      {message && message.revision > revision && !isApplied && !busy && (
        <Problem>This follow-up was changed elsewhere. Saving replaces that change.</Problem>
      )}
      {message && refusal.note}
      {isUnsaved && <Unsaved what="this edit" />}
      <div className="line">
        <span className="spacer" />
        <Button onClick={close}>Discard the edit</Button>
        <Button type="submit" look="primary" busy={busy}>
          {message ? 'Save' : 'Move to the prompt box'}
        </Button>
      </div>
    </form>
  );
}
