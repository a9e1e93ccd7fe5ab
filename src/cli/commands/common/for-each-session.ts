// Runs an action on several sessions concurrently. One failure does not stop the others.
import pLimit from 'p-limit';
import type { SessionHandle } from '../../../client/session-handle.js';
import { errorText } from '../../io/error-text.js';
import { nameOf } from '../../resolve-session.js';
import type { Context } from './context.js';
import type { Selection } from './select-sessions.js';

/**
 * High, because each close may wait out its grace period, but well below a gateway's request limit.
 */
export const SESSION_CONCURRENCY = 256;

/** An error about one of several sessions must say which. */
export function errorTextFor({ id, facts }: SessionHandle, error: unknown): string {
  const [name, text] = [nameOf(facts), errorText(error)];
  return text.startsWith(`${name} `) || text.includes(id) ? text : `${name}: ${text}`;
}

/**
 * Returns the exit code. `verb`, such as `Closed`, is printed with the name of each session that
 * the action succeeded on.
 */
export async function forEachSession(
  context: Context,
  { found, incomplete }: Selection,
  action: (session: SessionHandle) => Promise<unknown>,
  verb?: string,
): Promise<number> {
  const limit = pLimit(SESSION_CONCURRENCY);
  let failed = incomplete;
  const runAll = async (targets: Selection['found']): Promise<void> => {
    const results = await Promise.allSettled(
      targets.map((each) => (each instanceof Error ? Promise.reject(each) : limit(action, each))),
    );
    for (const [at, target] of targets.entries()) {
      const result = results[at];
      failed ||= result?.status !== 'fulfilled';
      if (target instanceof Error) context.notify(errorText(target));
      else if (result?.status === 'fulfilled')
        await context.print(result.value, verb && `${verb} ${nameOf(target.facts)}`);
      else if (found.length > 1) context.notify(errorTextFor(target, result?.reason));
      else context.notify(errorText(result?.reason));
    }
  };
  // Ending the session that this command runs in ends the command, so that one goes last.
  const isOwn = (each: SessionHandle | Error): boolean =>
    !(each instanceof Error) && each.id === process.env.HOLDFAST_SESSION;
  await runAll(found.filter((each) => !isOwn(each)));
  await runAll(found.filter(isOwn));
  return failed ? 1 : 0;
}
