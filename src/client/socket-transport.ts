// The transport from a hosted agent to its supervisor: the session's Unix socket. Access to that
// socket is the agent's only credential.
import { buffer } from 'node:stream/consumers';
import type { NoReplyReason, Reply } from '../protocol/codec.js';
import { unpack } from '../protocol/msgpack.js';
import { connectSocket } from '../system/socket-path.js';
import type { Transport } from './transport.js';

/**
 * Opens one connection per request. That either gets a reply or closes, so no timeout is needed.
 */
export class SocketTransport implements Transport {
  readonly closed = false;

  constructor(readonly address: string) {}

  async request(
    _target: string,
    method: string,
    params: object,
    _timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<Reply | NoReplyReason> {
    // The socket is missing while the supervisor restarts, and the requester retries.
    const socket = await connectSocket(this.address).catch(() => undefined);
    if (!socket) return 'no_responders';
    const disconnect = (): void => void socket.destroy();
    signal?.addEventListener('abort', disconnect);
    try {
      signal?.throwIfAborted();
      socket.write(`${JSON.stringify({ method, params })}\n`);
      // Only the supervisor listens on this socket, so the reply is not validated.
      return unpack(await buffer(socket)) as Reply;
    } catch {
      // Aborted, or the connection closed before a full reply.
      return 'interrupted';
    } finally {
      signal?.removeEventListener('abort', disconnect);
      disconnect();
    }
  }

  /** The only notification is an abort, and closing the request's connection already does that. */
  notify(): void {}

  follow(): undefined {
    return undefined;
  }

  async close(): Promise<void> {}
}
