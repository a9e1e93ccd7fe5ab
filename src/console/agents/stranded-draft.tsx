// A session that has ended has no prompt box or queue, so what was written there is shown for copying.
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import { useDraft } from './drafts.js';
import { edits } from './follow-up-editor.js';
import { prompts } from './prompt-draft.js';

export function StrandedDraft({ sessionId }: { sessionId: string }): ReactNode {
  const [{ outgoing, text }] = useDraft(prompts, sessionId);
  const [edit] = useDraft(edits, sessionId);
  const whole = [edit.text, outgoing?.text, text].filter(Boolean).join('\n\n');
  if (!whole) return null;
  const discard = (): void => {
    prompts.discard(sessionId);
    edits.discard(sessionId);
  };
  return (
    <div className="composer">
      <textarea aria-label="Your draft" readOnly value={whole} />
      <div className="line">
        <p className="hint stranded">This session has ended, so your draft can't be sent.</p>
        <Button onClick={discard}>Discard the draft</Button>
      </div>
    </div>
  );
}
