// Reads the size of the user's terminal, and applies it to a session.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { errorText } from './error-text.js';
import type { Notices } from './output.js';
import type { VisitHandle } from './visit-handle.js';

export function windowSize(): { rows?: number; cols?: number } {
  // A terminal that was never given a size reports 0.
  return { rows: process.stdout.rows || undefined, cols: process.stdout.columns || undefined };
}

/**
 * With a `visit`, the size lasts only for the visit; otherwise it becomes the session's own. A
 * session that has ended, or whose lease another caller holds, silently keeps its size.
 */
export async function fitWindow(
  output: Notices,
  session: TerminalHandle,
  visit?: VisitHandle,
): Promise<void> {
  try {
    await (visit ? visit.join(windowSize()) : session.resize(windowSize()));
  } catch (error) {
    const code = codeOf(error);
    if (code !== 'invalid_lifecycle' && code !== 'lease_conflict') output.notify(errorText(error));
  }
}
