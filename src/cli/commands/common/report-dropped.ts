// Tells the user about the queued follow-ups that ending a session has dropped.
import { describeDropped } from '../../../protocol/queue-text.js';
import type { SessionFacts } from '../../../protocol/session.js';
import type { Notices } from '../../io/output.js';
import { nameOf } from '../../resolve-session.js';

/** `before` holds the session's facts from before it was ended. */
export function reportDropped(context: Notices, before: SessionFacts): void {
  if (before.kind === 'agent' && before.queuedFollowUps)
    context.notify(`${nameOf(before)}: ${describeDropped(before.queuedFollowUps)}.`);
}
