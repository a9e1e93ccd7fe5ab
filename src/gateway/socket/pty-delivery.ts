// Sends one session's `pty.output` and `pty.exit` to one connection, until another takes it over.
//
// The session stores how far the client's socket is known to have read, which a ping tells. So after
// a crash some output may be sent again.
import type { TerminalHandle } from '../../client/session-handle.js';
import type { TerminalFacts } from '../../protocol/session.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { Notifier, waitAtMost } from '../../system/timers.js';
import { wholeCharactersEnd } from '../../vt/text/utf8.js';
import { ViewerFilter } from '../../vt/parser/viewer-filter.js';
import type { GatewayParts } from '../parts.js';
import { toPublicError } from '../auth/authenticated-request.js';
import type { FrameWriter } from './frame-writer.js';

const STORE_EVERY_MS = 250;

/** Well within the time that a claim gives this holder to let go. */
const CONFIRM_MS = 250;

const LOST_CODE = 1;

interface Progress {
  cursor: number;
  ended: boolean;
}

function exitCodeOf({ exitCode, signal }: TerminalFacts): number {
  return signal ? exitCodeForSignal(signal) : (exitCode ?? LOST_CODE);
}

export class PtyDelivery {
  /** Resolves once it has stopped, and stored how far it came. */
  readonly over: Promise<void>;
  #sent: Progress;
  #read: Progress;
  /** The output before this has been sent, or is held back as half a character or sequence. */
  #takenTo: number;
  readonly #stop = new AbortController();
  readonly #moved = new Notifier();

  /** `holder` has claimed the session. */
  constructor(
    private readonly parts: GatewayParts,
    private readonly wire: FrameWriter,
    private readonly session: TerminalHandle,
    private readonly holder: string,
    cursor: number,
  ) {
    this.#sent = this.#read = { cursor, ended: false };
    this.#takenTo = cursor;
    const tasks = [this.#send(), this.#storeProgress(), this.#watchForClaims()];
    const ended = Promise.race(tasks).catch((error: unknown) => {
      if (this.active && toPublicError(parts, error).code === 'session_not_found') this.#sendExit();
    });
    this.over = ended.then(() => this.#release());
  }

  get active(): boolean {
    return !this.#stop.signal.aborted;
  }

  stop(): void {
    this.#stop.abort();
  }

  /** Resolves once the output up to there has been sent, or never will be. */
  async reach(cursor: number): Promise<void> {
    while (
      this.#takenTo < cursor &&
      !this.#sent.ended &&
      (await this.#moved.wait(Infinity, this.#stop.signal))
    );
  }

  async #send(): Promise<void> {
    const { wire, session } = this;
    const { signal } = this.#stop;
    const sessionId = session.id;
    const filter = new ViewerFilter();
    let carried: Uint8Array = new Uint8Array();
    const emit = (bytes: Uint8Array, cursor: number): Promise<void> =>
      wire.withRoom(signal, () => {
        const data = Buffer.from(bytes).toString();
        if (!data) return;
        if (wire.emit('pty.output', { sessionId, data, cursor }))
          this.#sent = { cursor, ended: false };
        else this.stop();
      });
    for await (const { offset, data, gap } of this.parts.outputs.read(
      session,
      'stdout',
      this.#takenTo,
      signal,
    )) {
      const bytes = carried.length > 0 && !gap ? Buffer.concat([carried, data]) : data;
      const whole = wholeCharactersEnd(bytes, bytes.length);
      carried = Buffer.from(bytes.subarray(whole));
      const shown = filter.push(bytes.subarray(0, whole));
      await emit(shown, offset + data.length - carried.length - filter.heldBytes);
      this.#takenTo = offset + data.length;
      this.#moved.notify();
    }
    await emit(carried, this.#takenTo);
    await session.refresh({ signal });
    this.#sendExit();
    // However slow the client is, the exit must not be stored as unsent while it is on its way.
    await this.#confirm(Infinity, signal);
  }

  #sendExit(): void {
    const { id: sessionId, facts } = this.session;
    if (!this.#sent.ended && this.wire.emit('pty.exit', { sessionId, code: exitCodeOf(facts) }))
      this.#sent = { cursor: this.#takenTo, ended: true };
    this.#moved.notify();
  }

  async #storeProgress(): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      if (this.#read === this.#sent) await this.#moved.wait(Infinity, signal);
      await new Notifier().wait(STORE_EVERY_MS, signal);
      if (signal.aborted || !(await this.#confirm(Infinity, signal))) return;
      await this.session.call(
        'terminal.delivery',
        { action: 'advance', holder: this.holder, ...this.#read },
        { signal },
      );
    }
  }

  async #watchForClaims(): Promise<void> {
    const watch = { action: 'watch', holder: this.holder, waitMs: 10_000 } as const;
    while ((await this.session.call('terminal.delivery', watch, this.#stop)).held);
  }

  async #confirm(ms: number, signal?: AbortSignal): Promise<boolean> {
    const sent = this.#sent;
    const read = await waitAtMost(ms, this.wire.confirm(), signal);
    if (read) this.#read = sent;
    return read ?? false;
  }

  async #release(): Promise<void> {
    this.stop();
    if (this.#read !== this.#sent) await this.#confirm(CONFIRM_MS);
    // If this is lost, the next claim waits a moment, and some output is sent again.
    await this.session
      .call('terminal.delivery', { action: 'release', holder: this.holder, ...this.#read })
      .catch(() => {});
  }
}
