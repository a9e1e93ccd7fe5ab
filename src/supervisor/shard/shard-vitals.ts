// Shared memory that a shard writes, and that the main thread can read even if the shard hangs or
// dies. It holds a heartbeat counter (4 bytes), and the id of the session being worked on (a length
// byte, then text).

const MAX_SESSION_ID_BYTES = 40;

export const HEARTBEAT_MS = 250;

export class ShardVitals {
  readonly #beats: Int32Array;
  readonly #sessionBytes: Buffer;
  #sessionId = '';

  constructor(readonly shared = new SharedArrayBuffer(4 + 1 + MAX_SESSION_ID_BYTES)) {
    this.#beats = new Int32Array(shared, 0, 1);
    this.#sessionBytes = Buffer.from(shared, 4);
  }

  get beats(): number {
    return Atomics.load(this.#beats, 0);
  }

  /** The session whose work the shard is doing, or was doing when it died. */
  get activeSession(): string | undefined {
    const length = this.#sessionBytes.readUInt8(0);
    return this.#sessionBytes.toString('latin1', 1, 1 + length) || undefined;
  }

  beat(): void {
    Atomics.add(this.#beats, 0, 1);
    this.#setActiveSession('');
  }

  /**
   * There is deliberately no `finally`. If `work` throws, the session stays active until the next
   * heartbeat, and so gets the blame if the error kills the thread.
   */
  onBehalfOf<T>(sessionId: string, work: () => T): T {
    const outer = this.#sessionId;
    this.#setActiveSession(sessionId);
    const result = work();
    this.#setActiveSession(outer);
    return result;
  }

  #setActiveSession(sessionId: string): void {
    this.#sessionId = sessionId;
    this.#sessionBytes[0] = sessionId ? this.#sessionBytes.write(sessionId, 1, 'latin1') : 0;
  }
}
