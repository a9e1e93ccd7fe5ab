// Publishes output as it arrives, on a dedicated connection. This is best effort: under
// backpressure chunks are skipped, and readers fill the gap from the log.
import type { NatsConnection } from 'nats';
import type { LiveChunk } from '../protocol/codec.js';
import { pack } from '../protocol/msgpack.js';
import { maxPayloadOf, watchConnection } from './connection.js';

export const CHUNK_BYTES = 192 << 10;

/** Room for a chunk's other fields. */
const ENVELOPE_BYTES = 64;

/**
 * The NATS client buffers without limit, so periodic flushes measure how much the server has not
 * received.
 */
const CONFIRM_EVERY_BYTES = 2 << 20;
const MAX_UNCONFIRMED_BYTES = 8 << 20;

export class LiveOutput {
  #connected = true;
  #unconfirmed = 0;
  #confirming = false;
  readonly #waiting = new Set<() => void>();

  constructor(private readonly connection: NatsConnection) {
    watchConnection(connection, (connected) => {
      this.#connected = connected;
      this.#wake();
    });
  }

  /** False under backpressure, and while disconnected. */
  get open(): boolean {
    return this.#connected && this.#unconfirmed < MAX_UNCONFIRMED_BYTES;
  }

  get chunkBytes(): number {
    return Math.min(CHUNK_BYTES, maxPayloadOf(this.connection) - ENVELOPE_BYTES);
  }

  publish(subject: string, chunk: LiveChunk): void {
    if (this.connection.isClosed()) return;
    this.connection.publish(subject, pack(chunk));
    this.#unconfirmed += chunk.data.length + ENVELOPE_BYTES + subject.length;
    this.#confirm();
  }

  /** Calls `resume` once, when publishing is possible again. */
  whenOpen(resume: () => void): void {
    this.#waiting.add(resume);
  }

  #confirm(): void {
    if (this.#confirming || this.#unconfirmed < CONFIRM_EVERY_BYTES) return;
    this.#confirming = true;
    const bytes = this.#unconfirmed;
    // A flush fails only with the connection, which discards the buffer, so a failure frees these
    // bytes too.
    const confirmed = (): void => {
      this.#confirming = false;
      this.#unconfirmed -= bytes;
      this.#confirm();
      this.#wake();
    };
    this.connection.flush().then(confirmed, confirmed);
  }

  #wake(): void {
    if (!this.open) return;
    const waiting = [...this.#waiting];
    this.#waiting.clear();
    for (const resume of waiting) resume();
  }
}
