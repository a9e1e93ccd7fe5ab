// Runs the actions that a person triggers, so that a cancelled action is known not to have run.
//
// A mutation is sent only right after a query has succeeded over the same path. During an outage it
// therefore waits in the page, where cancelling is certain, and not in a socket or a queue.
import type { Client, MethodName, Params, Result } from 'holdfast/browser';
import { Observable } from './observable.js';
import { lastError, showNotice } from './errors.js';
import { login, connectionError, type AppState } from './login.js';
import { onLeavingView } from './route.js';

/** Calls a method that changes something, once the services are reachable. */
export type MutateByMethod = <Name extends MethodName>(
  method: Name,
  params: Params<Name>,
) => Promise<Result<Name>>;

export interface Mutate extends MutateByMethod {
  /** The same for an SDK helper, which makes its own calls. `about` may name their session. */
  using<T>(send: () => Promise<T>, about?: object): Promise<T>;
}

/** The body of an action. Its queries should use `signal`. */
export type ActionWork = (mutate: Mutate, signal: AbortSignal) => Promise<unknown>;

interface PendingAction {
  id: number;
  name: string;
  cancel(): void;
}

/** The actions in progress that have no dialog from which to cancel them. */
export const pendingActions = new Observable<PendingAction[]>([]);

/** The abort reason when the person cancelled on purpose, and so needs no notice. */
export const CANCELLED = Symbol('cancelled');

let lastId = 0;

/**
 * Calls `stop` when the connection is in error, which may be at once, unless `signal` aborts first.
 */
export function onOutage(stop: () => void, signal: AbortSignal): void {
  const check = (): void => {
    if (connectionError.get() && !signal.aborted) stop();
  };
  signal.addEventListener('abort', connectionError.subscribe(check));
  check();
}

async function waitUntilReachable(
  client: Client,
  params: object,
  signal: AbortSignal,
): Promise<void> {
  const { sessionId } = Object(params);
  const query = sessionId
    ? client.call('session.get', { sessionId }, { signal })
    : client.call('node.list', {}, { signal });
  // An error reply also proves that the path works. The mutation will get its own error.
  await query.catch(() => {});
  signal.throwIfAborted();
}

/**
 * Runs an action. `name` is the label that the person pressed. Resolves with false if the action
 * was cancelled: by `closing`, from the banner, or by leaving the page or logging out. A notice
 * then says what may have been done.
 */
export async function performAction(
  { client, overview }: AppState,
  name: string,
  work: ActionWork,
  closing?: AbortSignal,
): Promise<boolean> {
  lastError.set(undefined);
  const controller = new AbortController();
  const { signal } = controller;
  let [inFlight, completed, hasLeft] = [0, 0, false];
  // An action that only reads has nothing to report or to cancel.
  let hasMutated = false;
  const cancel = (): void => {
    if (signal.aborted) return;
    if (inFlight > 0)
      showNotice(
        `“${name}” had already been sent, so it may have been done. Check before you repeat it.`,
      );
    else if (completed > 0)
      showNotice(`“${name}” was cancelled part of the way. Check what was done.`);
    else if (hasLeft && hasMutated)
      showNotice(`“${name}” was not done: you left before it could be sent.`);
    if (inFlight + completed > 0 && !client.login?.sessionId) overview.relist();
    controller.abort();
  };
  const quit = (): void => {
    hasLeft = true;
    cancel();
  };
  // After a navigation, a mutation is still completed unless there is an outage.
  const leave = (): void => (hasMutated ? onOutage(quit, signal) : quit());
  const entry = { id: ++lastId, name, cancel };
  const using: Mutate['using'] = async (send, about = {}) => {
    if (!hasMutated && !closing) pendingActions.set([...pendingActions.get(), entry]);
    hasMutated = true;
    await waitUntilReachable(client, about, signal);
    inFlight++;
    const result = await send().finally(() => inFlight--);
    completed++;
    return result;
  };
  const call: MutateByMethod = (method, params) =>
    using(() => client.call(method, params, { signal }), params);
  const mutate = Object.assign(call, { using });

  const onClosing = (): void => (closing?.reason === CANCELLED ? cancel() : quit());
  closing?.addEventListener('abort', onClosing, { signal });
  const warn = (event: Event): void => {
    if (hasMutated && inFlight === 0) event.preventDefault();
  };
  addEventListener('beforeunload', warn, { signal });
  addEventListener('pagehide', quit, { signal });
  signal.addEventListener('abort', onLeavingView(leave));
  signal.addEventListener('abort', login.subscribe(quit));
  try {
    await work(mutate, signal);
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    controller.abort();
    pendingActions.set(pendingActions.get().filter((each) => each !== entry));
  }
}
