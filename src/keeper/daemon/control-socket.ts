// A keeper's socket. It is made again if somebody deletes or replaces it.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { directoryId } from '../../store/log-writer.js';

export class ControlSocket {
  readonly #sockets = new Set<Socket>();
  #server?: Server;
  #fileId?: string;

  /** A relative path is short enough for a socket, wherever the state directory is. */
  constructor(
    private readonly path: string,
    private readonly accept: (socket: Socket) => void,
  ) {}

  listen(onListening?: () => void): void {
    this.#fileId = undefined;
    this.#server = createServer((socket) => {
      this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
      this.accept(socket);
    }).listen(this.path, () => {
      this.#fileId = directoryId(this.path);
      onListening?.();
    });
  }

  repair(): void {
    if (this.#fileId && directoryId(this.path) === this.#fileId) return;
    // A state directory that is being deleted must not get new files.
    if (!existsSync('sessions')) return;
    this.#server?.close();
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    rmSync(this.path, { force: true });
    this.listen();
  }

  close(): void {
    this.#server?.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}
