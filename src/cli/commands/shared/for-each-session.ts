// Acts on several sessions at once. One that fails does not stop the others.
import pLimit from 'p-limit';
import type { SessionHandle } from '../../../client/session-handle.js';
import { messageOf } from '../../../protocol/errors.js';
import type { Context } from './context.js';
import { resolveSessions } from '../../resolve-session.js';

/** Many, since a close may wait out its grace time, and well below what a gateway takes at once. */
export const SESSION_CONCURRENCY = 256;

/** Gives the exit status. */
export async function forEachSession(
  context: Context,
  targets: string[],
  act: (session: SessionHandle) => Promise<unknown>,
): Promise<number> {
  // All are found before any is acted on, since that can change what a name or a short id means.
  const found = await resolveSessions(await context.client(), [...new Set(targets)]);
  const limit = pLimit(SESSION_CONCURRENCY);
  const acted = new Set<string>();
  const results = await Promise.allSettled(
    found.flatMap((each) => {
      if (each instanceof Error) return Promise.reject(each);
      if (acted.has(each.id)) return [];
      acted.add(each.id);
      return limit(act, each);
    }),
  );
  for (const result of results) {
    if (result.status === 'fulfilled') await context.print(result.value);
    else context.notify(messageOf(result.reason));
  }
  return results.some(({ status }) => status === 'rejected') ? 1 : 0;
}
