// A keeper's connection to one shard. A shard that stops reading costs one notice for each stream.
import type { Socket } from 'node:net';
import { sendFrame, type KeeperReply, type Hello, type KeeperNotice } from '../wire.js';

export class ShardConnection {
  readonly #held = new Map<string, KeeperNotice>();

  constructor(private readonly socket: Socket) {
    socket.on('drain', () => this.#release());
  }

  send(message: Hello | KeeperReply): void {
    this.#release();
    this.#write(message);
  }

  notify(notice: KeeperNotice): void {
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
