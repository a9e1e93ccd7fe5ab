// Sends one session's `pty.output` and `pty.exit` to one connection, until another connection
// claims the session.
//
// The session stores how far the client has read, as confirmed by pings. Delivery is therefore at
// least once: after a crash, some output may be sent again.
import type { TerminalHandle } from '../../client/session-handle.js';
import type { TerminalFacts } from '../../protocol/session.js';
import type { Logger } from '../../system/logger.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { Notifier, waitAtMost } from '../../system/timers.js';
import { wholeCharactersEnd } from '../../vt/text/utf8.js';
import { ViewerFilter } from '../../vt/parser/viewer-filter.js';
import { toPublicError } from '../public-error.js';
import type { OutputReader } from '../shared-output.js';
import type { FrameWriter } from './frame-writer.js';

const STORE_EVERY_MS = 250;

/** Well within the time that a new claim gives the current holder to release. */
const CONFIRM_MS = 250;

/** The exit code reported for a lost session, which has none. */
const LOST_EXIT_CODE = 1;

interface Progress {
  cursor: number;
  ended: boolean;
}

function exitCodeOf({ exitCode, signal }: TerminalFacts): number {
  return signal ? exitCodeForSignal(signal) : (exitCode ?? LOST_EXIT_CODE);
}

export class PtyDelivery {
  /** Resolves once the delivery has stopped and stored its progress. */
  readonly stopped: Promise<void>;
  #sent: Progress;
  #confirmed: Progress;
  /**
   * Output before this offset has been sent, or is held back as a partial character or sequence.
   */
  #consumedTo: number;
  readonly #stop = new AbortController();
  readonly #progress = new Notifier();

  /** `holder` must already have claimed the session, with `terminal.delivery`. */
  constructor(
    private readonly deps: { outputs: OutputReader; log: Logger },
    private readonly writer: Pick<FrameWriter, 'emit' | 'withRoom' | 'confirm'>,
    private readonly session: TerminalHandle,
    private readonly holder: string,
    cursor: number,
  ) {
    this.#sent = this.#confirmed = { cursor, ended: false };
    this.#consumedTo = cursor;
    const tasks = [this.#send(), this.#storeProgress(), this.#watchForClaims()];
    const ended = Promise.race(tasks).catch((error: unknown) => {
      if (this.active && toPublicError(deps.log, error).code === 'session_not_found')
        this.#sendExit();
    });
    this.stopped = ended.then(() => this.#release());
  }

  get active(): boolean {
    return !this.#stop.signal.aborted;
  }

  stop(): void {
    this.#stop.abort();
  }

  /** Resolves once the output up to `cursor` has been sent, or the delivery has ended. */
  async waitUntilSent(cursor: number): Promise<void> {
    // Check again each time the delivery makes progress.
    while (
      this.#consumedTo < cursor &&
      !this.#sent.ended &&
      (await this.#progress.wait(Infinity, this.#stop.signal))
    );
  }

  async #send(): Promise<void> {
    const { writer, session } = this;
    const { signal } = this.#stop;
    const sessionId = session.id;
    const filter = new ViewerFilter();
    let partial: Uint8Array = new Uint8Array();
    const emit = (bytes: Uint8Array, cursor: number): Promise<void> =>
      writer.withRoom(signal, () => {
        const data = Buffer.from(bytes).toString();
        if (!data) return;
        if (writer.emit('pty.output', { sessionId, data, cursor }))
          this.#sent = { cursor, ended: false };
        else this.stop();
      });
    for await (const { offset, data, gap } of this.deps.outputs.read(
      session,
      'stdout',
      this.#consumedTo,
      signal,
    )) {
      const bytes = partial.length > 0 && !gap ? Buffer.concat([partial, data]) : data;
      const completeEnd = wholeCharactersEnd(bytes, bytes.length);
      partial = Buffer.from(bytes.subarray(completeEnd));
      const filtered = filter.push(bytes.subarray(0, completeEnd));
      await emit(filtered, offset + data.length - partial.length - filter.heldBytes);
      this.#consumedTo = offset + data.length;
      this.#progress.notify();
    }
    await emit(partial, this.#consumedTo);
    await session.refresh({ signal });
    this.#sendExit();
    // No timeout: storing the exit as unsent while it is in flight would deliver it twice.
    await this.#confirm(Infinity, signal);
  }

  #sendExit(): void {
    const { id: sessionId, facts } = this.session;
    if (!this.#sent.ended && this.writer.emit('pty.exit', { sessionId, code: exitCodeOf(facts) }))
      this.#sent = { cursor: this.#consumedTo, ended: true };
    this.#progress.notify();
  }

  async #storeProgress(): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      if (this.#confirmed === this.#sent) await this.#progress.wait(Infinity, signal);
      await new Notifier().wait(STORE_EVERY_MS, signal);
      if (signal.aborted || !(await this.#confirm(Infinity, signal))) return;
      await this.session.call(
        'terminal.delivery',
        { action: 'advance', holder: this.holder, ...this.#confirmed },
        { signal },
      );
    }
  }

  async #watchForClaims(): Promise<void> {
    const watch = { action: 'watch', holder: this.holder, waitMs: 10_000 } as const;
    // Long-poll for as long as this connection holds the delivery.
    while ((await this.session.call('terminal.delivery', watch, this.#stop)).held);
  }

  /** Pings the client. Returns true if the client has read everything sent so far. */
  async #confirm(ms: number, signal?: AbortSignal): Promise<boolean> {
    const sent = this.#sent;
    const read = await waitAtMost(ms, this.writer.confirm(), signal);
    if (read) this.#confirmed = sent;
    return read ?? false;
  }

  async #release(): Promise<void> {
    this.stop();
    if (this.#confirmed !== this.#sent) await this.#confirm(CONFIRM_MS);
    // If the release fails, the next claim waits briefly, and some output is sent again.
    await this.session
      .call('terminal.delivery', { action: 'release', holder: this.holder, ...this.#confirmed })
      .catch(() => {});
  }
}
