// Performs a close, archive, unarchive or delete, unless the session changed after it was confirmed.
import type { SessionFacts } from 'holdfast/browser';
import type { MutateByMethod } from '../state/actions.js';
import { hasCode } from '../state/errors.js';
import type { AppState } from '../state/login.js';
import { changeSince, isDone, queuedIn, type OperationType } from './operation-plan.js';

/** How many sessions are worked on at once. A close can take the whole grace period. */
export const CONCURRENT_SESSIONS = 16;

const SURVIVORS = 'Some of its processes have not exited. Try again.';

/** A session as the person confirmed it. */
export interface Confirmed {
  facts: SessionFacts;
  /** The number of queued follow-ups that the confirmation showed. Absent if it could not tell. */
  queued?: number;
}

/** The session changed after the person confirmed, so it was left alone. */
export class SessionChanged extends Error {
  constructor(
    change: string,
    readonly facts: SessionFacts,
  ) {
    super(change);
  }
}

export async function performOperation(
  { client, overview }: AppState,
  mutate: MutateByMethod,
  type: OperationType,
  { sessionId, lifecycle }: SessionFacts,
): Promise<void> {
  if (type === 'delete') {
    const { operationId } = await mutate('session.delete', { sessionId });
    if (lifecycle !== 'closed') {
      const { operation } = await client.call('session.operation', { sessionId, operationId });
      if (operation.status !== 'completed') throw new Error(SURVIVORS);
    }
    return overview.forget(sessionId);
  }
  if (type !== 'unarchive' && lifecycle !== 'closed') {
    const { session } = await mutate('session.close', { sessionId });
    overview.note(session);
    if (session.lifecycle !== 'closed') throw new Error(SURVIVORS);
  }
  if (type !== 'close') overview.note((await mutate(`session.${type}`, { sessionId })).session);
}

/** If `signal` aborts during the check, the session is left alone. */
export async function performIfUnchanged(
  app: AppState,
  mutate: MutateByMethod,
  type: OperationType,
  confirmed: Confirmed,
  signal: AbortSignal,
): Promise<void> {
  const { sessionId } = confirmed.facts;
  try {
    const { session: facts } = await app.client.call('session.get', { sessionId }, { signal });
    signal.throwIfAborted();
    app.overview.note(facts);
    if (isDone(type, facts)) return;
    const change =
      queuedIn(facts) > (confirmed.queued ?? Infinity)
        ? 'A follow-up was queued.'
        : changeSince(type, confirmed.facts, facts);
    if (change) throw new SessionChanged(change, facts);
    await performOperation(app, mutate, type, facts);
  } catch (error) {
    if (!hasCode(error, 'session_not_found')) throw error;
    app.overview.forget(sessionId);
    if (type !== 'delete') throw new Error('It has been deleted.', { cause: error });
  }
}
