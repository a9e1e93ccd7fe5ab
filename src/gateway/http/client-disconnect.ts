// Keeps the call of an HTTP client that has hung up from being carried out later.
import { setImmediate } from 'node:timers/promises';
import type { RawParams } from '../../client/transport.js';
import { newId } from '../../system/new-id.js';
import type { GatewayParts } from '../parts.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';

/** After that long the command's own wait has ended. */
const ABORT_MS = 10_000;

/**
 * A request that has waited in a frozen gateway's socket may have the connection's end right behind
 * it. That takes one more read, and only the second of these turns is sure to come after one.
 */
export async function waitForPendingDisconnect(): Promise<void> {
  await setImmediate();
  await setImmediate();
}

/** For a call that waits on its node before it acts, as a command waits for its shell's prompt. */
export async function callAndAbortOnDisconnect(
  { upstreams }: GatewayParts,
  visit: AuthenticatedRequest,
  method: string,
  params: RawParams,
): Promise<unknown> {
  // A client's own id may also name its repeat of the call, so that client aborts it itself.
  if (params.requestId !== undefined && params.requestId !== null)
    return visit.call(method, params);
  const requestId = newId('http');
  try {
    return await visit.call(method, { ...params, requestId });
  } catch (error) {
    if (visit.signal.aborted)
      upstreams
        .of(visit.token.owner)
        .request('session.abort', () => ({ requestId }), AbortSignal.timeout(ABORT_MS))
        // A node that is away has no waits.
        .catch(() => {});
    throw error;
  }
}
