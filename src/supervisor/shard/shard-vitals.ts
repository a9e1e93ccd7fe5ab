// Memory that a shard writes and the main thread reads, even when the shard is stuck or dead:
// a heartbeat, and the session whose work it is in.

const SESSION_ID_BYTES = 40;

export const HEARTBEAT_MS = 250;

export class ShardVitals {
  readonly #beats: Int32Array;
  readonly #session: Buffer;
  #current = '';

  constructor(readonly shared = new SharedArrayBuffer(4 + 1 + SESSION_ID_BYTES)) {
    this.#beats = new Int32Array(shared, 0, 1);
    this.#session = Buffer.from(shared, 4);
  }

  get beats(): number {
    return Atomics.load(this.#beats, 0);
  }

  get activeSession(): string | undefined {
    return this.#session.toString('latin1', 1, 1 + (this.#session[0] ?? 0)) || undefined;
  }

  beat(): void {
    Atomics.add(this.#beats, 0, 1);
    this.#mark('');
  }

  /** If `work` throws, the mark stays until the next heartbeat, which a dying thread never makes. */
  onBehalfOf<T>(sessionId: string, work: () => T): T {
    const outer = this.#current;
    this.#mark(sessionId);
    const result = work();
    this.#mark(outer);
    return result;
  }

  #mark(sessionId: string): void {
    this.#current = sessionId;
    this.#session[0] = sessionId ? this.#session.write(sessionId, 1, 'latin1') : 0;
  }
}
