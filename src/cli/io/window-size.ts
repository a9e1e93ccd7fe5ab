// This terminal's size, and giving it to a session.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { Context } from '../commands/shared/context.js';
import type { VisitHandle } from './visit-handle.js';

export function windowSize(): { rows?: number; cols?: number } {
  // A terminal that was never given a size reports 0.
  return { rows: process.stdout.rows || undefined, cols: process.stdout.columns || undefined };
}

/**
 * With a `visit` the size is only lent; without one it becomes the session's own. A session that has
 * ended, or whose lease another holds, keeps its size.
 */
export async function fitWindow(
  context: Context,
  session: TerminalHandle,
  visit?: VisitHandle,
): Promise<void> {
  try {
    await (visit ? visit.join(windowSize()) : session.resize(windowSize()));
  } catch (error) {
    const code = codeOf(error);
    if (code !== 'invalid_lifecycle' && code !== 'lease_conflict') context.notify(messageOf(error));
  }
}
