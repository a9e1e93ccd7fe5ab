// Keeps a call from running after its HTTP client has disconnected.
import { setImmediate } from 'node:timers/promises';
import type { RawParams } from '../../client/transport.js';
import { newId } from '../../system/new-id.js';
import type { Upstreams } from '../upstreams.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';

/** There is no point in retrying the abort for longer: the command's own wait has ended by then. */
const ABORT_MS = 10_000;

/**
 * Lets the event loop read a disconnect that has already arrived. If the gateway was frozen, a
 * request and the end of its connection may both be waiting in the socket. Seeing the end takes one
 * more read, and only the second of these ticks is certain to follow a read.
 */
export async function waitForPendingDisconnect(): Promise<void> {
  await setImmediate();
  await setImmediate();
}

/**
 * Makes a call, and aborts it on its node if the client disconnects. For calls that wait before
 * they act, as `terminal.exec` waits for the shell's prompt.
 */
export async function callAndAbortOnDisconnect(
  upstreams: Pick<Upstreams, 'of'>,
  auth: AuthenticatedRequest,
  method: string,
  params: RawParams,
): Promise<unknown> {
  // A client that chose its own `requestId` may reuse it for a retry, which an abort from here
  // would cancel. Such a client sends its own aborts.
  if (params.requestId !== undefined && params.requestId !== null) return auth.call(method, params);
  const requestId = newId('http');
  try {
    return await auth.call(method, { ...params, requestId });
  } catch (error) {
    if (auth.signal.aborted)
      upstreams
        .of(auth.token.owner)
        .request('session.abort', () => ({ requestId }), AbortSignal.timeout(ABORT_MS))
        // The abort fails only if the node is unreachable, and then it has no wait to abort.
        .catch(() => {});
    throw error;
  }
}
