// What a session's facts say of its state and its output.
// Kept apart from the schemas, so that a client can use it without loading them.
import type { Lifecycle, SessionFacts, Stream, TerminalFacts } from './session.js';

/** A finished session prints no more, has freed its name and no longer counts as live. */
export function isFinished(lifecycle: Lifecycle): boolean {
  return lifecycle !== 'created' && lifecycle !== 'running';
}

/** It is from the copies of a node that may yet return, with what they lack. */
export function isProvisional({
  incomplete,
  session,
}: {
  incomplete?: boolean;
  session: SessionFacts;
}): boolean {
  return incomplete === true && !session.nextActions.includes('session.delete');
}

export function streamEnd(facts: TerminalFacts, stream: Stream): number {
  return stream === 'stdout' ? facts.cursor : (facts.stderrCursor ?? 0);
}

/** The session has finished, and a reader at these cursors has had all of its output. */
export function isReadToEnd(
  facts: TerminalFacts,
  {
    stream,
    cursor,
    stderrCursor = 0,
  }: { stream: Stream | 'both'; cursor: number; stderrCursor?: number },
): boolean {
  if (!isFinished(facts.lifecycle)) return false;
  if (stream !== 'both') return cursor >= streamEnd(facts, stream);
  return cursor >= facts.cursor && stderrCursor >= streamEnd(facts, 'stderr');
}
