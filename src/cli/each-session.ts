// Acts on several sessions at once. One that fails does not stop the others.
import type { SessionHandle } from '../client/session-handle.js';
import { messageOf } from '../protocol/errors.js';
import type { Context } from './context.js';

/** Gives the exit status. */
export async function eachSession(
  context: Context,
  targets: string[],
  act: (session: SessionHandle) => Promise<unknown>,
): Promise<number> {
  await context.client();
  const results = await Promise.allSettled(
    [...new Set(targets)].map(async (target) => act(await context.session(target))),
  );
  for (const result of results) {
    if (result.status === 'fulfilled') await context.print(result.value);
    else context.say(messageOf(result.reason));
  }
  return results.some(({ status }) => status === 'rejected') ? 1 : 0;
}
