// Finds what a session is waiting to be told, and opens the dialog that answers it.
import type { InboxItem } from '../../../protocol/inbox.js';
import type { SessionFacts } from '../../../protocol/session.js';
import { labelOf } from '../session-table.js';
import { openAction } from './answer-action.js';
import { openQuestion } from './answer-terminal.js';
import type { Host } from './dialog.js';

export function questionOf({ list }: Pick<Host, 'list'>, sessionId: string): InboxItem | undefined {
  return list
    .itemsOf(sessionId)
    .find(({ kind, action }) => action ?? ['input', 'blocked'].includes(kind));
}

export function answer(host: Host, facts: SessionFacts): void {
  const label = labelOf(facts);
  const { kind, action } = questionOf(host, facts.sessionId) ?? {};
  const waiting = facts.kind === 'terminal' && facts.activity.state === 'needs_input';
  if (!kind && !waiting) return host.say(`${label} is not waiting for an answer.`);
  host.runFirst(`Opening ${label}`, (signal) => {
    if (action) return openAction(host, label, action, signal);
    // An agent's own interface asks in a dialog, which takes keys and not a line.
    const takesKeys = facts.kind === 'terminal' && facts.agent !== undefined;
    if (takesKeys || !host.may.operate) return host.goTo(facts, signal);
    return openQuestion(host, facts.sessionId, signal);
  });
}
