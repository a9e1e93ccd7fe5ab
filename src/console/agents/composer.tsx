// Where a person writes to an agent. During a turn, what they send is queued behind it.
import type { AgentFacts } from 'holdfast/browser';
import { ArrowUp, ListPlus, Paperclip, Square, X } from 'lucide-react';
import { useRef, type ReactNode } from 'react';
import { Button } from '../parts/button.js';
import { complain, hasCode } from '../state/errors.js';
import { useAction, useVisit } from '../state/visit.js';
import { AgentSettings } from './agent-settings.js';
import { attachmentOf, MAX_ATTACHMENTS } from './attachments.js';
import { changeDraft, draftOf, useDraft } from './drafts.js';

export function Composer({ facts, onQueued }: { facts: AgentFacts; onQueued(): void }): ReactNode {
  const { client, overview } = useVisit();
  const { sessionId, activeTurnId, capabilities } = facts;
  const { text, input, sending } = useDraft(sessionId);
  const [stop, stopping] = useAction();
  const picker = useRef<HTMLInputElement>(null);
  const attach = (files: FileList | null): void =>
    void Promise.all(
      [...(files ?? [])].map((file) => attachmentOf(file, capabilities.imageAttachments)),
    )
      .then((more) => {
        const all = [...draftOf(sessionId).input, ...more];
        if (all.length > MAX_ATTACHMENTS)
          throw new Error(`A prompt takes ${MAX_ATTACHMENTS} files.`);
        changeDraft(sessionId, { input: all });
      })
      .catch(complain);
  const submit = async (): Promise<void> => {
    if (draftOf(sessionId).sending || (!text.trim() && input.length === 0)) return;
    const prompt = { sessionId, text: text || undefined, input };
    const queue = (): Promise<{ session: AgentFacts }> =>
      client.call('agent.queue', { ...prompt, action: 'submit' }).finally(onQueued);
    const begin = (): Promise<{ session: AgentFacts }> =>
      // Somebody else may just have begun a turn.
      client
        .call('agent.prompt', prompt)
        .catch((error: unknown) =>
          hasCode(error, 'turn_active') ? queue() : Promise.reject(error),
        );
    changeDraft(sessionId, { sending: true });
    try {
      overview.note((await (activeTurnId ? queue() : begin())).session);
      changeDraft(sessionId, {
        text: '',
        input: draftOf(sessionId).input.filter((each) => !input.includes(each)),
      });
    } catch (error) {
      complain(error);
    }
    changeDraft(sessionId, { sending: false });
  };
  const cancel = async (): Promise<void> =>
    overview.note(
      (await client.call('agent.cancel', { sessionId, turnId: activeTurnId ?? '' })).session,
    );
  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        void submit();
      }}
      onDragOver={(event) => event.dataTransfer.types.includes('Files') && event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length > 0) event.preventDefault();
        attach(event.dataTransfer.files);
      }}
    >
      {input.length > 0 && (
        <div className="line wraps">
          {input.map((file, index) => (
            <span key={index} className="chip">
              {file.name}
              <Button
                look="quiet"
                icon={X}
                label={`Remove ${file.name}`}
                onClick={() =>
                  changeDraft(sessionId, { input: input.filter((each) => each !== file) })
                }
              />
            </span>
          ))}
        </div>
      )}
      <textarea
        aria-label="Prompt"
        placeholder={activeTurnId ? 'Queue a follow-up…' : 'Write a prompt…'}
        rows={2}
        readOnly={sending}
        value={text}
        onChange={({ target }) => changeDraft(sessionId, { text: target.value })}
        onPaste={({ clipboardData }) => attach(clipboardData.files)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          void submit();
        }}
      />
      <div className="line wraps">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            attach(target.files);
            target.value = '';
          }}
        />
        <Button
          look="quiet"
          icon={Paperclip}
          label="Attach files"
          onClick={() => picker.current?.click()}
        />
        <AgentSettings facts={facts} />
        <span className="spacer" />
        {capabilities.canCancel && (
          <Button icon={Square} busy={stopping} onClick={() => stop(cancel)}>
            Cancel turn
          </Button>
        )}
        <Button
          type="submit"
          look="primary"
          icon={activeTurnId ? ListPlus : ArrowUp}
          busy={sending}
        >
          {sending ? 'Sending…' : activeTurnId ? 'Queue' : 'Send'}
        </Button>
      </div>
    </form>
  );
}
