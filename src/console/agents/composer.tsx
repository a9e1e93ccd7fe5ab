// The prompt box of an agent. A prompt sent during a turn is queued as a follow-up.
import type { AgentFacts } from 'holdfast/browser';
import { ArrowUp, CircleStop, ListPlus, Paperclip, Slash, X } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { performAction, type Mutate, type ActionWork } from '../state/actions.js';
import { showError, hasCode } from '../state/errors.js';
import { useAction, useQuery, useApp } from '../state/hooks.js';
import { AgentSettings } from './agent-settings.js';
import { attachmentOf, MAX_ATTACHMENTS } from './attachments.js';
import { changeDraft, draftOf, useDraft } from './drafts.js';
import { SlashCommands, type SlashCommand } from './slash-commands.js';
import { TrustButton } from './trust.js';

const TYPED_COMMAND = /^\/(\S*)\s*/;

export function Composer({ facts, onQueued }: { facts: AgentFacts; onQueued(): void }): ReactNode {
  const app = useApp();
  const { overview, can } = app;
  const { sessionId, activeTurnId, capabilities, runtimeReady } = facts;
  const { text, input, command, sending } = useDraft(sessionId);
  // A turn that the agent started by itself still accepts a prompt, so nothing is queued behind it.
  const willQueue = activeTurnId !== undefined && !capabilities.canSend;
  const [listing, setListing] = useState(false);
  const typed = listing || command ? undefined : TYPED_COMMAND.exec(text)?.[1];
  const showsCommands = listing || typed !== undefined;
  // Typing a slash only peeks, so that it does not start the agent's process.
  const commands = useQuery(
    'agent.commands',
    showsCommands ? { sessionId, peek: !listing } : undefined,
    runtimeReady,
  );
  const field = useRef<HTMLTextAreaElement>(null);
  const pick = (picked: SlashCommand): void => {
    const [start = '', name = ''] = TYPED_COMMAND.exec(text) ?? [];
    const rest = picked.name.startsWith(name) ? text.slice(start.length) : text;
    changeDraft(sessionId, { command: picked, text: rest });
    setListing(false);
    field.current?.focus();
  };
  const [stop, stopping] = useAction();
  const picker = useRef<HTMLInputElement>(null);
  const attach = (files: FileList | null): void =>
    void Promise.all(
      [...(files ?? [])].map((file) => attachmentOf(file, capabilities.imageAttachments)),
    )
      .then((more) => {
        const all = [...draftOf(sessionId).input, ...more];
        if (all.length > MAX_ATTACHMENTS)
          throw new Error(`A prompt can have at most ${MAX_ATTACHMENTS} files. Remove some.`);
        changeDraft(sessionId, { input: all });
      })
      .catch(showError);
  const runCommand = async ({ name }: SlashCommand, mutate: Mutate): Promise<void> => {
    if (willQueue) throw new Error("A command can't be queued. Run it when the turn has ended.");
    if (input.length > 0) throw new Error('A command cannot have attachments. Remove them first.');
    const params = { sessionId, name, input: text.trim() || undefined };
    overview.note((await mutate('agent.command', params)).session);
  };
  const sendPrompt = async (mutate: Mutate): Promise<void> => {
    const prompt = { sessionId, text: text || undefined, input };
    const queue = (): Promise<{ session: AgentFacts }> =>
      mutate('agent.queue', { ...prompt, action: 'submit' }).finally(onQueued);
    const begin = (): Promise<{ session: AgentFacts }> =>
      // Another client may have just started a turn.
      mutate('agent.prompt', prompt).catch((error: unknown) =>
        hasCode(error, 'turn_active') ? queue() : Promise.reject(error),
      );
    overview.note((await (willQueue ? queue() : begin())).session);
  };
  const submit = async (): Promise<void> => {
    if (draftOf(sessionId).sending || (!command && !text.trim() && input.length === 0)) return;
    changeDraft(sessionId, { sending: true });
    await performAction(app, verb, async (mutate) => {
      await (command ? runCommand(command, mutate) : sendPrompt(mutate));
      changeDraft(sessionId, {
        text: '',
        command: undefined,
        input: draftOf(sessionId).input.filter((each) => !input.includes(each)),
      });
    }).catch(showError);
    changeDraft(sessionId, { sending: false });
  };
  const cancel: ActionWork = async (mutate) =>
    overview.note(
      (await mutate('agent.cancel', { sessionId, turnId: activeTurnId ?? '' })).session,
    );
  const [verb, placeholder] = command
    ? ['Run', command.hint ?? command.description]
    : willQueue
      ? ['Queue', 'Queue a follow-up…']
      : ['Send', 'Write a prompt…'];
  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        void submit();
      }}
      onDragOver={(event) => {
        if (event.dataTransfer.types.includes('Files')) event.preventDefault();
      }}
      onDrop={(event) => {
        if (event.dataTransfer.files.length > 0) event.preventDefault();
        attach(event.dataTransfer.files);
      }}
    >
      {showsCommands && <SlashCommands query={commands} typed={typed} onPick={pick} />}
      {(command || input.length > 0) && (
        <div className="line wraps">
          {command && (
            <span className="chip mono">
              /{command.name}
              <Button
                look="quiet"
                icon={X}
                label={`Remove /${command.name}`}
                onClick={() => changeDraft(sessionId, { command: undefined })}
              />
            </span>
          )}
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
        ref={field}
        aria-label={command ? `Input of /${command.name}` : 'Prompt'}
        placeholder={placeholder}
        rows={2}
        readOnly={sending}
        value={text}
        onChange={({ target }) => changeDraft(sessionId, { text: target.value })}
        onPaste={({ clipboardData }) => attach(clipboardData.files)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          if (!event.repeat) void submit();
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
        <Button
          look="quiet"
          icon={Slash}
          label="Slash commands"
          aria-expanded={listing}
          onClick={() => setListing(!listing)}
        />
        {can.browse && <TrustButton facts={facts} />}
        <AgentSettings facts={facts} />
        <span className="spacer" />
        {capabilities.canCancel && (
          <Button icon={CircleStop} busy={stopping} onClick={() => stop('Cancel turn', cancel)}>
            <span className="terse">Cancel turn</span>
          </Button>
        )}
        <Button
          type="submit"
          look="primary"
          icon={verb === 'Queue' ? ListPlus : ArrowUp}
          busy={sending}
        >
          {sending ? 'Sending…' : verb}
        </Button>
      </div>
    </form>
  );
}
