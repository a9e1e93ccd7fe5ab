// The unsent prompt for each agent. A draft outlives its view, and so does a send in progress.
import { Observable, useObservable } from '../state/observable.js';
import { onLogout, readStored, writeStored } from '../state/storage.js';
import type { Attachment } from './attachments.js';
import type { SlashCommand } from './slash-commands.js';

interface Draft {
  text: string;
  input: Attachment[];
  /** The chosen slash command. `text` is then the command's input. */
  command?: SlashCommand;
  sending?: boolean;
}

const drafts = new Observable<ReadonlyMap<string, Draft>>(new Map());
onLogout(() => drafts.set(new Map()));

export function draftOf(sessionId: string): Draft {
  return (
    drafts.get().get(sessionId) ?? {
      text: readStored(`draft.${sessionId}`, 'sessionStorage') ?? '',
      input: [],
    }
  );
}

export function changeDraft(sessionId: string, part: Partial<Draft>): void {
  const [draft, all] = [{ ...draftOf(sessionId), ...part }, new Map(drafts.get())];
  writeStored(`draft.${sessionId}`, draft.text || undefined, 'sessionStorage');
  if (draft.text || draft.input.length > 0 || draft.command) all.set(sessionId, draft);
  else all.delete(sessionId);
  drafts.set(all);
}

export function useDraft(sessionId: string): Draft {
  useObservable(drafts);
  return draftOf(sessionId);
}
