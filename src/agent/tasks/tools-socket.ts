// The Unix socket on which Holdfast's own tools call the supervisor, open while the agent has a
// process. It is in the session's `shell` directory, the only part of the state directory that a
// sandbox sees.
import { mkdirSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { decodeParams, encode, type Reply } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import { listenAt } from '../../system/socket-path.js';
import { shellDirectory } from '../../store/layout.js';
import type { AgentSession } from '../agent-session.js';
import { hasOwnTools, TOOLS_SOCKET } from '../extensions/servers.js';
import { handleAgentCall } from './gate.js';

const MAX_CONNECTIONS = 128;
const MAX_REQUEST_BYTES = 1 << 20;
const RETRY_MS = 500;
const LF = 0x0a;

/**
 * After a stall, a caller may already have given up, with its disconnect queued right behind its
 * request.
 */
async function hasHungUp(socket: Socket): Promise<boolean> {
  // The event loop polls the sockets once between these two ticks.
  await yieldTurn();
  await yieldTurn();
  return socket.readableEnded || socket.destroyed;
}

export class ToolsSocket {
  #server?: Server;
  readonly #sockets = new Set<Socket>();

  constructor(private readonly session: AgentSession) {}

  review(): void {
    const { session } = this;
    const wanted = session.open && session.runner.pending && hasOwnTools(session);
    if (wanted === (this.#server !== undefined)) return;
    if (!wanted) return this.#close();
    const directory = shellDirectory(session.directory);
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const server = (this.#server = createServer((socket) => this.#accept(socket)));
    server.maxConnections = MAX_CONNECTIONS;
    // The client retries a connection that could not be accepted.
    server.on('error', () => {});
    listenAt(server, `${directory}/${TOOLS_SOCKET}`).catch((error: unknown) => {
      if (server !== this.#server) return;
      session.host.log.error(
        { err: error, sessionId: session.id },
        "an agent's tools have no socket",
      );
      this.#close();
      setTimeout(() => session.runInBackground(() => this.review()), RETRY_MS);
    });
  }

  #close(): void {
    this.#server?.close();
    this.#server = undefined;
    for (const socket of this.#sockets) socket.destroy();
  }

  #accept(socket: Socket): void {
    const hungUp = new AbortController();
    const pieces: Buffer[] = [];
    let bytes = 0;
    this.#sockets.add(socket);
    // A `close` event follows, which does the cleanup.
    socket.on('error', () => {});
    socket.on('close', () => {
      this.#sockets.delete(socket);
      hungUp.abort();
    });
    const take = async (piece: Buffer): Promise<void> => {
      pieces.push(piece);
      if ((bytes += piece.length) <= MAX_REQUEST_BYTES && !piece.includes(LF)) return;
      socket.off('data', take);
      if (await hasHungUp(socket)) return;
      const reply = await this.#answer(Buffer.concat(pieces.splice(0)), hungUp.signal);
      socket.end(encode(reply, 'msgpack'));
    };
    socket.on('data', take);
  }

  async #answer(line: Buffer, signal: AbortSignal): Promise<Reply> {
    const { session } = this;
    try {
      if (line.length > MAX_REQUEST_BYTES)
        throw new HoldfastError('payload_too_large', 'The call is over 1 MiB.');
      const { method, params } = decodeParams(line);
      if (typeof method !== 'string')
        throw new HoldfastError('invalid_request', 'The call names no method.');
      return { ok: true, result: await handleAgentCall(session, method, params, signal) };
    } catch (error) {
      return { ok: false, error: session.host.toError(error).toJSON() };
    }
  }
}
