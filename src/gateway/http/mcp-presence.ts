// An MCP client's GET stream. The stream carries no messages. While it is open, the client counts
// as alive and keeps its shell.
import type { FastifyReply } from 'fastify';
import { RENEW_MS, type OwnShell } from '../../mcp/project/own-shell.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';

/** Shorter than the idle timeouts of proxies and of `fetch`. */
const HEARTBEAT_MS = 25_000;

/** Resolves when the stream has ended. */
export async function holdPresenceStream(
  { signal }: Pick<AuthenticatedRequest, 'signal'>,
  reply: FastifyReply,
  shell: Pick<OwnShell, 'renew'>,
): Promise<void> {
  const stream = reply.hijack().raw;
  const sendHeartbeat = (): void => void stream.write(':\n\n');
  // A failed renewal is made up for by the next renewal or call.
  const renew = (): void => void shell.renew(signal).catch(() => {});
  stream.writeHead(200, { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  const timers = [setInterval(sendHeartbeat, HEARTBEAT_MS), setInterval(renew, RENEW_MS)];
  sendHeartbeat();
  renew();
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  for (const timer of timers) clearInterval(timer);
  stream.end();
}
