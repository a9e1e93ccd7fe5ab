// An MCP client's GET stream. It carries no messages: while it is open the client lives, and keeps its shell.
import type { FastifyReply } from 'fastify';
import { RENEW_MS, type OwnShell } from '../../mcp/project/own-shell.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';

/** Below the idle timeouts of proxies and of `fetch`. */
const HEARTBEAT_MS = 25_000;

/** Resolves when the stream has ended. */
export async function holdPresenceStream(
  { signal }: AuthenticatedRequest,
  reply: FastifyReply,
  shell: OwnShell,
): Promise<void> {
  const stream = reply.hijack().raw;
  const beat = (): void => void stream.write(':\n\n');
  // If the services are away, the next renewal or call makes up for this one.
  const renew = (): void => void shell.renew(signal).catch(() => {});
  stream.writeHead(200, { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  const timers = [setInterval(beat, HEARTBEAT_MS), setInterval(renew, RENEW_MS)];
  beat();
  renew();
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  for (const timer of timers) clearInterval(timer);
  stream.end();
}
