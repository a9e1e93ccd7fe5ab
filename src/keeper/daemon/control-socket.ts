// The Unix socket on which a keeper listens. It is recreated if it is deleted or replaced.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { inodeId } from '../../system/files.js';

export class ControlSocket {
  readonly #sockets = new Set<Socket>();
  #server?: Server;
  #fileId?: string;

  /** `path` is relative, so it fits a socket address however deep the state directory is. */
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
      this.#fileId = inodeId(this.path);
      onListening?.();
    });
  }

  repair(): void {
    if (this.#fileId && inodeId(this.path) === this.#fileId) return;
    // Do not create files in a state directory that is being deleted.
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
