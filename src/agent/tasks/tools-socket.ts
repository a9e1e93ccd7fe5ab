// The Unix socket on which Holdfast's own tools call the supervisor, open while the
// agent has a process. It is in the session's `shell` directory, the only part of
// the state directory that a sandbox sees.
import { mkdirSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { setImmediate as nextTick } from 'node:timers/promises';
import { decodeParams, encode, type Reply } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import { shellDirectory } from '../../store/layout.js';
import { listenAt } from '../../system/socket-path.js';
import type { AgentHost } from '../agent-host.js';
import { hasProcess, isOpen } from '../core/status.js';
import type { AgentStore } from '../core/store.js';
import { hasOwnTools, TOOLS_SOCKET } from '../extensions/servers.js';

const MAX_CONNECTIONS = 128;
const MAX_REQUEST_BYTES = 1 << 20;
const RETRY_MS = 500;
const LF = 0x0a;

/**
 * After a stall, a caller may already have given up, with its disconnect
 * queued right behind its request.
 */
async function hasHungUp(socket: Socket): Promise<boolean> {
  // The event loop polls the sockets once between these two ticks.
  await nextTick();
  await nextTick();
  return socket.readableEnded || socket.destroyed;
}

export class ToolsSocket {
  #server?: Server;
  readonly #sockets = new Set<Socket>();

  constructor(
    private readonly store: Pick<
      AgentStore,
      'id' | 'directory' | 'state' | 'healthy' | 'chart' | 'runInBackground'
    >,
    private readonly services: Pick<AgentHost, 'settings' | 'log' | 'toError'>,
    private readonly handleCall: (
      method: string,
      params: unknown,
      signal: AbortSignal,
    ) => Promise<object>,
  ) {}

  reconcile(): void {
    const { store, services } = this;
    const wanted = isOpen(store) && hasProcess(store.state) && hasOwnTools(services);
    if (wanted === (this.#server !== undefined)) return;
    if (!wanted) return this.#close();
    const directory = shellDirectory(store.directory);
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const server = (this.#server = createServer((socket) => this.#accept(socket)));
    server.maxConnections = MAX_CONNECTIONS;
    // The client retries a connection that could not be accepted.
    server.on('error', () => {});
    listenAt(server, `${directory}/${TOOLS_SOCKET}`).catch((error: unknown) => {
      if (server !== this.#server) return;
      services.log.error(
        { err: error, sessionId: store.id },
        "could not listen on an agent's tools socket; retrying",
      );
      this.#close();
      setTimeout(() => store.runInBackground(() => this.reconcile()), RETRY_MS);
    });
  }

  #close(): void {
    this.#server?.close();
    this.#server = undefined;
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Each connection carries one request line and one reply. */
  #accept(socket: Socket): void {
    const hungUp = new AbortController();
    const chunks: Buffer[] = [];
    let bytes = 0;
    this.#sockets.add(socket);
    // A `close` event follows, which does the cleanup.
    socket.on('error', () => {});
    socket.on('close', () => {
      this.#sockets.delete(socket);
      hungUp.abort();
    });
    const onData = async (chunk: Buffer): Promise<void> => {
      chunks.push(chunk);
      if ((bytes += chunk.length) <= MAX_REQUEST_BYTES && !chunk.includes(LF)) return;
      socket.off('data', onData);
      if (await hasHungUp(socket)) return;
      const reply = await this.#handleRequest(Buffer.concat(chunks.splice(0)), hungUp.signal);
      socket.end(encode(reply, 'msgpack'));
    };
    socket.on('data', onData);
  }

  async #handleRequest(line: Buffer, signal: AbortSignal): Promise<Reply> {
    try {
      if (line.length > MAX_REQUEST_BYTES)
        throw new HoldfastError('payload_too_large', 'The call is over 1 MiB.');
      const { method, params } = decodeParams(line);
      if (typeof method !== 'string')
        throw new HoldfastError('invalid_request', 'The call has no method name.');
      return { ok: true, result: await this.handleCall(method, params, signal) };
    } catch (error) {
      return { ok: false, error: this.services.toError(error).toJSON() };
    }
  }
}
