// The sending side of one WebSocket: encodes frames, applies backpressure, and uses pings to learn
// how far the client has read.
import type { WebSocket } from 'ws';
import { toJson, type Encoding } from '../../protocol/codec.js';
import { CLOSE, type ServerFrame } from '../../protocol/frames.js';
import { pack } from '../../protocol/msgpack.js';
import { Notifier } from '../../system/timers.js';

/** Streams pause while this many bytes are unsent. */
const STREAM_BYTES = 128 << 10;

/** No more requests are read while this many bytes are unsent. */
const PAUSE_BYTES = 4 << 20;

/**
 * Replies to requests already read can exceed `PAUSE_BYTES`. Past this, the connection is closed.
 */
export const MAX_BUFFERED_BYTES = 32 << 20;

/** A client that does not complete the close handshake is disconnected after this long. */
const CLOSE_MS = 1000;

/** The close code of a connection that ended without a close frame from the client. */
const ABNORMAL_CLOSURE = 1006;

export class FrameWriter {
  encoding: Encoding = 'json';
  readonly #flushed = new Notifier();
  /** The pings that await a pong, by ping number. */
  readonly #pings = new Map<number, (read: boolean) => void>();
  #lastPing = 0;
  /** Set on close: whether the client had read everything that was sent. */
  #closedCleanly?: boolean;
  #closedByGateway = false;

  /**
   * `readsToTheEnd` is true if the client still processes messages after it has started to close.
   */
  constructor(
    private readonly socket: WebSocket,
    readsToTheEnd: boolean,
  ) {
    socket.on('pong', (data) => this.#settlePings(Number(data), true));
    socket.on('close', (code) => {
      this.#closedCleanly = code !== ABNORMAL_CLOSURE && (readsToTheEnd || this.#closedByGateway);
      this.#settlePings(Infinity, this.#closedCleanly);
      this.#flushed.notify();
    });
  }

  get open(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  get backedUp(): boolean {
    return this.socket.bufferedAmount > STREAM_BYTES;
  }

  encode(frame: ServerFrame): Buffer {
    // The packer reuses its buffer, so the result is copied.
    return this.encoding === 'json' ? Buffer.from(toJson(frame)) : Buffer.from(pack(frame));
  }

  /** Returns false if the connection is closing. */
  send(frame: ServerFrame | Buffer): boolean {
    const { socket } = this;
    if (!this.open) return false;
    socket.send(
      Buffer.isBuffer(frame) ? frame : this.encode(frame),
      { binary: this.encoding === 'msgpack' },
      this.#onFlushed,
    );
    if (socket.bufferedAmount > MAX_BUFFERED_BYTES)
      this.close(CLOSE.refused, 'too many unread replies');
    else if (socket.bufferedAmount > PAUSE_BYTES) socket.pause();
    return true;
  }

  emit(event: string, payload: object): boolean {
    return this.send({ type: 'event', event, payload });
  }

  /** Waits for room in the send buffer, and calls `send` before another stream can fill it. */
  async withRoom(signal: AbortSignal, send: () => void): Promise<void> {
    // Backpressure: check again after each flush.
    while (this.backedUp && this.open && (await this.#flushed.wait(Infinity, signal)));
    signal.throwIfAborted();
    send();
  }

  /**
   * Resolves with true once the client has read everything sent so far, or false if it never will.
   */
  confirm(): Promise<boolean> {
    if (this.#closedCleanly !== undefined) return Promise.resolve(this.#closedCleanly);
    const number = ++this.#lastPing;
    if (this.open) this.socket.ping(String(number));
    return new Promise((resolve) => this.#pings.set(number, resolve));
  }

  close(code: number, reason: string): void {
    const { socket } = this;
    this.#closedByGateway ||= this.open;
    socket.close(code, reason);
    socket.resume();
    const timer = setTimeout(() => socket.terminate(), CLOSE_MS);
    socket.once('close', () => clearTimeout(timer));
  }

  readonly #onFlushed = (): void => {
    if (this.backedUp) return;
    if (this.socket.isPaused) this.socket.resume();
    this.#flushed.notify();
  };

  /**
   * A client may reply to only the last of several pings, so a pong settles the earlier ones too.
   */
  #settlePings(upTo: number, read: boolean): void {
    for (const [number, resolve] of this.#pings)
      if (number <= upTo && this.#pings.delete(number)) resolve(read);
  }
}
