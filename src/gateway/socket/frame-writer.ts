// The sending side of one WebSocket: frames in the client's encoding, and how far it has read them.
import type { WebSocket } from 'ws';
import { toJson, type Encoding } from '../../protocol/codec.js';
import { CLOSE, type ServerFrame } from '../../protocol/frames.js';
import { pack } from '../../protocol/msgpack.js';
import { Notifier } from '../../system/timers.js';

/** Streams wait while this much is unsent. */
const STREAM_BYTES = 128 << 10;

/** No more requests are read while this much is. */
const PAUSE_BYTES = 4 << 20;

/** Answers to requests that were read before can pass that. Past this, the connection is ended. */
export const MAX_BUFFERED_BYTES = 32 << 20;

/** A client that does not answer a close is cut off after this long. */
const CLOSE_MS = 1000;

/** The code of a connection that ended with no close from the client. */
const ABNORMAL = 1006;

export class FrameWriter {
  encoding: Encoding = 'json';
  readonly #flushed = new Notifier();
  /** By the number in each ping that is unanswered. */
  readonly #pings = new Map<number, (read: boolean) => void>();
  #lastPing = 0;
  /** Once it has closed: whether the client had read all that was sent. */
  #closedCleanly?: boolean;
  #closedHere = false;

  /** `readsToTheEnd`: the client still takes what arrives after it has begun to close. */
  constructor(
    private readonly socket: WebSocket,
    readsToTheEnd: boolean,
  ) {
    socket.on('pong', (data) => this.#settlePings(Number(data), true));
    socket.on('close', (code) => {
      this.#closedCleanly = code !== ABNORMAL && (readsToTheEnd || this.#closedHere);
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
    // The packer's buffer is used again.
    return this.encoding === 'json' ? Buffer.from(toJson(frame)) : Buffer.from(pack(frame));
  }

  /** Gives false if the connection is closing. */
  send(frame: ServerFrame | Buffer): boolean {
    const { socket } = this;
    if (!this.open) return false;
    socket.send(
      Buffer.isBuffer(frame) ? frame : this.encode(frame),
      { binary: this.encoding === 'msgpack' },
      this.#onFlushed,
    );
    if (socket.bufferedAmount > MAX_BUFFERED_BYTES)
      this.close(CLOSE.refused, 'too many answers are unread');
    else if (socket.bufferedAmount > PAUSE_BYTES) socket.pause();
    return true;
  }

  emit(event: string, payload: object): boolean {
    return this.send({ type: 'event', event, payload });
  }

  /** Calls `send` once there is room, and before anything else can take it. Streams that wait take turns. */
  async withRoom(signal: AbortSignal, send: () => void): Promise<void> {
    while (this.backedUp && this.open && (await this.#flushed.wait(Infinity, signal)));
    signal.throwIfAborted();
    send();
  }

  /** Resolves with true once the client has read all that was sent, or with false if it never will. */
  confirm(): Promise<boolean> {
    if (this.#closedCleanly !== undefined) return Promise.resolve(this.#closedCleanly);
    const number = ++this.#lastPing;
    if (this.open) this.socket.ping(String(number));
    return new Promise((resolve) => this.#pings.set(number, resolve));
  }

  close(code: number, reason: string): void {
    const { socket } = this;
    this.#closedHere ||= this.open;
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

  /** A client may answer only the last of several pings. */
  #settlePings(upTo: number, read: boolean): void {
    for (const [number, resolve] of this.#pings)
      if (number <= upTo && this.#pings.delete(number)) resolve(read);
  }
}
