// Carries out what a person has asked for, such that cancelled means not done.
//
// A change is sent only right after a query has come back the same way. So during an outage it waits
// here, where a cancel is certain, and not in a socket or a queue on the way.
import type { Client, MethodName, Params, Result } from 'holdfast/browser';
import { Observable } from './observable.js';
import { showNotice } from './errors.js';
import { login, connectionError, type AppState } from './login.js';
import { route } from './route.js';

/** Makes one change. */
export type Mutate = <Name extends MethodName>(
  method: Name,
  params: Params<Name>,
) => Promise<Result<Name>>;

/** `signal` is for its queries. */
export type ActionWork = (change: Mutate, signal: AbortSignal) => Promise<unknown>;

interface Waiting {
  id: number;
  name: string;
  cancel(): void;
}

/** The actions under way that have no dialog from which to cancel them. */
export const pendingActions = new Observable<Waiting[]>([]);

/** The reason of an abort that the person asked for, and so need not be told of. */
export const CANCELLED = Symbol('cancelled');

let lastId = 0;

/** Calls `stop` once calls go unanswered, which may be now, unless `signal` is aborted first. */
export function onOutage(stop: () => void, signal: AbortSignal): void {
  const check = (): void => void (connectionError.get() && !signal.aborted && stop());
  signal.addEventListener('abort', connectionError.subscribe(check));
  check();
}

async function whenAnswering(client: Client, params: object, signal: AbortSignal): Promise<void> {
  const { sessionId } = Object(params);
  const query = sessionId
    ? client.call('session.get', { sessionId }, { signal })
    : client.call('node.list', {}, { signal });
  // A refusal is an answer too, and the change will get its own.
  await query.catch(() => {});
  signal.throwIfAborted();
}

/**
 * `name` is what the person pressed. Resolves with false if it was cancelled: by `closing`, from the
 * banner, or by leaving the page or the login. The person is then told what may have been done.
 */
export async function performAction(
  { client, overview }: AppState,
  name: string,
  work: ActionWork,
  closing?: AbortSignal,
): Promise<boolean> {
  const ending = new AbortController();
  const { signal } = ending;
  let [unanswered, made, left] = [0, 0, false];
  // Work that only reads has nothing to report or to cancel.
  let changes = false;
  const cancel = (): void => {
    if (signal.aborted) return;
    if (unanswered > 0)
      showNotice(
        `“${name}” had already been sent, so it may have been done. Check before you repeat it.`,
      );
    else if (made > 0) showNotice(`“${name}” was cancelled part of the way. Check what was done.`);
    else if (left && changes)
      showNotice(`“${name}” was not done: you left before it could be sent.`);
    if (unanswered + made > 0 && !client.login?.sessionId) overview.relist();
    ending.abort();
  };
  const quit = (): void => {
    left = true;
    cancel();
  };
  // While the services answer, a change that was asked for is finished.
  const leave = (): void => (changes ? onOutage(quit, signal) : quit());
  const entry = { id: ++lastId, name, cancel };
  const change: Mutate = async (method, params) => {
    if (!changes && !closing) pendingActions.set([...pendingActions.get(), entry]);
    changes = true;
    await whenAnswering(client, params, signal);
    unanswered++;
    const result = await client.call(method, params, { signal }).finally(() => unanswered--);
    made++;
    return result;
  };

  const onClosing = (): void => (closing?.reason === CANCELLED ? cancel() : quit());
  closing?.addEventListener('abort', onClosing, { signal });
  const warn = (event: Event): void => void (changes && unanswered === 0 && event.preventDefault());
  addEventListener('beforeunload', warn, { signal });
  addEventListener('pagehide', quit, { signal });
  signal.addEventListener('abort', route.subscribe(leave));
  signal.addEventListener('abort', login.subscribe(quit));
  try {
    await work(change, signal);
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    ending.abort();
    pendingActions.set(pendingActions.get().filter((each) => each !== entry));
  }
}
