// A hosted agent's way to its supervisor: its session's own socket, which is all the credential that it has.
import { buffer } from 'node:stream/consumers';
import type { Reply, NoReplyReason } from '../protocol/codec.js';
import { unpack } from '../protocol/msgpack.js';
import { connectSocket } from '../system/socket-path.js';
import type { Transport } from './transport.js';

/** A connection either is answered or ends, so it needs no timeout. */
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
    const socket = await connectSocket(this.address).catch(() => undefined);
    if (!socket) return 'no_responders';
    const hangUp = (): void => void socket.destroy();
    signal?.addEventListener('abort', hangUp);
    try {
      signal?.throwIfAborted();
      socket.write(`${JSON.stringify({ method, params })}\n`);
      // Only the supervisor listens there.
      return unpack(await buffer(socket)) as Reply;
    } catch {
      return 'interrupted';
    } finally {
      signal?.removeEventListener('abort', hangUp);
      hangUp();
    }
  }

  /** All that is ever told is an abort, which hanging up has done. */
  notify(): void {}

  follow(): undefined {
    return undefined;
  }

  async close(): Promise<void> {}
}
