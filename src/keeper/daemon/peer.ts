// A keeper's connection to one shard. A shard that stops reading costs one notice for each stream.
import type { Socket } from 'node:net';
import { sendFrame, type Answer, type Hello, type Notice } from '../wire.js';

export class Peer {
  readonly #held = new Map<string, Notice>();

  constructor(private readonly socket: Socket) {
    socket.on('drain', () => this.#release());
  }

  send(message: Hello | Answer): void {
    this.#release();
    this.#write(message);
  }

  notify(notice: Notice): void {
    if (notice.type === 'output' && this.socket.writableNeedDrain) {
      this.#held.set(notice.session + notice.stream, notice);
      return;
    }
    this.#release();
    this.#write(notice);
  }

  #release(): void {
    if (this.#held.size === 0) return;
    for (const notice of this.#held.values()) this.#write(notice);
    this.#held.clear();
  }

  #write(message: object): void {
    if (this.socket.writable) sendFrame(this.socket, message);
  }
}
