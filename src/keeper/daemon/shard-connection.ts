// A keeper's connection to one shard. If the shard stops reading, output notices are coalesced to
// one per stream, so that memory stays bounded.
import type { Socket } from 'node:net';
import { sendFrame, type KeeperReply, type Hello, type KeeperNotice } from '../wire.js';

export class ShardConnection {
  readonly #coalesced = new Map<string, KeeperNotice>();

  constructor(private readonly socket: Socket) {
    socket.on('drain', () => this.#flushCoalesced());
  }

  send(message: Hello | KeeperReply): void {
    this.#flushCoalesced();
    this.#write(message);
  }

  notify(notice: KeeperNotice): void {
    if (notice.type === 'output' && this.socket.writableNeedDrain) {
      this.#coalesced.set(notice.session + notice.stream, notice);
      return;
    }
    this.#flushCoalesced();
    this.#write(notice);
  }

  #flushCoalesced(): void {
    if (this.#coalesced.size === 0) return;
    for (const notice of this.#coalesced.values()) this.#write(notice);
    this.#coalesced.clear();
  }

  #write(message: object): void {
    if (this.socket.writable) sendFrame(this.socket, message);
  }
}
