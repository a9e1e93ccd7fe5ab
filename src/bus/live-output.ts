// Publishes output as it comes, on a connection of its own. This is best effort: while a subscriber
// holds the connection up, chunks are skipped, and readers repair the gap from the log.
import type { NatsConnection } from 'nats';
import type { LiveChunk } from '../protocol/codec.js';
import { pack } from '../protocol/msgpack.js';
import { maxPayloadOf, watchConnection } from './connection.js';

export const CHUNK_BYTES = 192 << 10;

/** Room for a chunk's other fields. */
const ENVELOPE_BYTES = 64;

/** The client buffers without limit, so the server is asked to confirm what it has taken. */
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
    // It fails when the connection does, and the buffer has gone with that.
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
