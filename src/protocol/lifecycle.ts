// Predicates on a session's facts. Separate from the schemas, so that clients can import them
// without loading zod.
import type { Lifecycle, SessionFacts, Stream, TerminalFacts } from './session.js';

/** A finished session produces no more output, has released its name and does not count as live. */
export function isFinished(lifecycle: Lifecycle): boolean {
  return lifecycle !== 'created' && lifecycle !== 'running';
}

/**
 * Whether a result came from replicas while the session's node is unreachable. The node may still
 * come back with more data. Once it is forgotten, the session can be deleted and the result is
 * final.
 */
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

/** Whether the session has finished and a reader at these cursors has read all of its output. */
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
