// Runs an action on several sessions concurrently. One failure does not stop the others.
import pLimit from 'p-limit';
import type { SessionHandle } from '../../../client/session-handle.js';
import { errorText } from '../../io/error-text.js';
import { resolveSessions } from '../../resolve-session.js';
import type { Context } from './context.js';

/**
 * High, because each close may wait out its grace period, but well below a gateway's request limit.
 */
export const SESSION_CONCURRENCY = 256;

/** Returns the exit code. */
export async function forEachSession(
  context: Context,
  targets: string[],
  action: (session: SessionHandle) => Promise<unknown>,
): Promise<number> {
  // Resolve every target first, since closing or deleting one can change what a name refers to.
  const found = await resolveSessions(await context.client(), [...new Set(targets)]);
  const limit = pLimit(SESSION_CONCURRENCY);
  const seen = new Set<string>();
  const results = await Promise.allSettled(
    found.flatMap((each) => {
      if (each instanceof Error) return Promise.reject(each);
      if (seen.has(each.id)) return [];
      seen.add(each.id);
      return limit(action, each);
    }),
  );
  for (const result of results) {
    if (result.status === 'fulfilled') await context.print(result.value);
    else context.notify(errorText(result.reason));
  }
  return results.some(({ status }) => status === 'rejected') ? 1 : 0;
}
