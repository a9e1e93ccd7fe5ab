// The prompt box of an agent. A prompt sent during a turn is queued as a follow-up.
import type { AgentFacts } from 'holdfast/browser';
import { ArrowUp, CircleStop, ListPlus, Paperclip, Slash } from 'lucide-react';
import { useEffect, useId, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Problem } from '../components/states.js';
import type { ActionWork } from '../state/actions.js';
import { showError } from '../state/errors.js';
import { useAction, useQuery, useApp } from '../state/hooks.js';
import { AgentSettings } from './agent-settings.js';
import { pastedFiles } from './attachments.js';
import { Chips, Outgoing, Refusals, Unsaved } from './draft-parts.js';
import { useDraft } from './drafts.js';
import { submitsField } from './enter-key.js';
import {
  attachFiles,
  dropLostFiles,
  editPrompt,
  prompts,
  refusalsOf,
  type PromptDraft,
} from './prompt-draft.js';
import { problemOf, reconcileOutgoing, sendDraft, verbOf, willQueue } from './send-prompt.js';
import { SlashCommands, type SlashCommand } from './slash-commands.js';
import { TrustButton } from './trust.js';

const TYPED_COMMAND = /^\/(\S*)\s*/;

interface Props {
  facts: AgentFacts;
  isQueuePaused: boolean;
  /** Called as a prompt leaves the box. */
  onSend(): void;
}

function placeholderOf({ facts, isQueuePaused }: Props, command?: SlashCommand): string {
  if (command) return command.hint ?? command.description ?? '';
  if (!willQueue(facts)) return 'Write a prompt…';
  return isQueuePaused ? 'Add to the paused follow-ups…' : 'Queue a follow-up…';
}

export function Composer(props: Props): ReactNode {
  const { facts, onSend } = props;
  const app = useApp();
  const { overview, can } = app;
  const { sessionId, activeTurnId, capabilities, runtimeReady } = facts;
  const [draft, isUnsaved] = useDraft(prompts, sessionId);
  const { text, files, command, outgoing } = draft;
  const problem = problemOf(draft, facts);
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    void reconcileOutgoing(app, sessionId);
    void dropLostFiles(sessionId);
  }, [app, sessionId]);

  const [listing, setListing] = useState(false);
  const typed = listing || command ? undefined : TYPED_COMMAND.exec(text)?.[1];
  const showsCommands = listing || typed !== undefined;
  // Typing a slash only peeks, so that it does not start the agent's process.
  const commands = useQuery(
    'agent.commands',
    showsCommands ? { sessionId, peek: !listing } : undefined,
    runtimeReady,
  );
  const picker = useRef<HTMLInputElement>(null);
  const problemId = useId();
  // The pressed control disappears with these changes, and the focus would be lost with it.
  const editAndFocus = (part: Partial<PromptDraft>): void => {
    editPrompt(sessionId, part);
    field.current?.focus();
  };
  const pick = (picked: SlashCommand): void => {
    const [start = '', name = ''] = TYPED_COMMAND.exec(text) ?? [];
    const rest = picked.name.startsWith(name) ? text.slice(start.length) : text;
    editAndFocus({ command: picked, text: rest });
    setListing(false);
  };
  const attach = (chosen: File[]): void => attachFiles(sessionId, chosen, facts);
  const submit = async (): Promise<void> => {
    const refusal = await sendDraft(app, facts, onSend);
    if (refusal && !field.current) showError(`Your prompt is back in its box. ${refusal}`);
  };
  const [stop, stopping] = useAction();
  const cancel: ActionWork = async (mutate) =>
    overview.note(
      (await mutate('agent.cancel', { sessionId, turnId: activeTurnId ?? '' })).session,
    );
  const verb = verbOf(facts, draft);
  const unsavedNames = files.flatMap(({ name, unsaved }) => (unsaved ? name : [])).join(', ');
  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        void submit();
      }}
      onKeyDown={({ key }) => {
        if (key !== 'Escape' || !listing) return;
        setListing(false);
        field.current?.focus();
      }}
    >
      {outgoing && <Outgoing prompt={outgoing} />}
      {showsCommands && <SlashCommands query={commands} typed={typed} onPick={pick} />}
      <Refusals
        refusals={refusalsOf(draft, facts)}
        onDismiss={() => editAndFocus({ refused: [] })}
      />
      {problem && <Problem id={problemId}>{problem}</Problem>}
      {(isUnsaved || unsavedNames) && <Unsaved what={isUnsaved ? 'this draft' : unsavedNames} />}
      <Chips prompt={draft} onChange={editAndFocus} />
      <textarea
        ref={field}
        aria-label={command ? `Input of /${command.name}` : 'Prompt'}
        aria-describedby={problem && problemId}
        placeholder={placeholderOf(props, command)}
        rows={2}
        value={text}
        onChange={({ target }) => editPrompt(sessionId, { text: target.value })}
        onPaste={({ clipboardData }) => attach(pastedFiles(clipboardData))}
        onKeyDown={(event) => {
          if (!submitsField(event)) return;
          event.preventDefault();
          if (!event.repeat) void submit();
        }}
      />
      <div className="composer-controls">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            attach([...(target.files ?? [])]);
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
        <div className="line composer-send">
          {capabilities.canCancel && (
            <Button icon={CircleStop} busy={stopping} onClick={() => stop('Cancel turn', cancel)}>
              <span className="cancel-label">Cancel turn</span>
            </Button>
          )}
          <Button
            type="submit"
            look="primary"
            icon={verb === 'Queue' ? ListPlus : ArrowUp}
            busy={outgoing !== undefined}
            // The box keeps the focus, so that a phone's keyboard stays open.
            onMouseDown={(event) => event.preventDefault()}
          >
            {verb}
          </Button>
        </div>
      </div>
    </form>
  );
}
