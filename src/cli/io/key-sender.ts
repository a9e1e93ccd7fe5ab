// Sends the user's keystrokes to a session, and holds the session's lease while they type.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';
import { errorText } from './error-text.js';
import type { Notices } from './output.js';
import { windowSize } from './window-size.js';

/** With these, the lease expires 10 to 15 s after the last key. */
const LEASE_MS = 15_000;
const RENEW_MS = 5000;

/** How long an exiting command waits for earlier keys to be acknowledged. */
export const FLUSH_KEYS_MS = 1000;

/** The terminal sends these unprompted when its window gains or loses focus. */
// eslint-disable-next-line no-control-regex -- they are escape sequences
const FOCUS_REPORTS = /^(?:\x1b\[[IO])+$/;

export class KeySender {
  #unacknowledgedBytes = 0;
  #renewAt = 0;
  #nextErrorAt = 0;
  /** Keys queue behind this promise, so that they are sent in order once the lease is held. */
  #leasing: Promise<unknown> = Promise.resolve();
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly output: Notices,
    private readonly session: TerminalHandle,
    private readonly fitWindow: () => Promise<void>,
  ) {}

  type(keys: Buffer): void {
    if (keys.length === 0) return;
    const typedByUser = !FOCUS_REPORTS.test(keys.toString('latin1'));
    if (typedByUser && steadyNow() >= this.#renewAt) {
      this.#renewAt = steadyNow() + RENEW_MS;
      this.#leasing = this.#leasing.then(() => this.#acquireLease());
    }
    this.#unacknowledgedBytes += keys.length;
    this.#lastWrite = this.#leasing
      .then(() => this.session.write(keys))
      .catch((error: unknown) => {
        if (typedByUser) this.#reportError(error);
      })
      .finally(() => (this.#unacknowledgedBytes -= keys.length));
  }

  /** Resolves once the keys are acknowledged and the lease is released. More keys may follow. */
  async finish(): Promise<void> {
    if (this.#renewAt !== 0) {
      this.#renewAt = 0;
      this.#leasing = this.#lastWrite
        .then(() => this.session.call('terminal.lease', { action: 'release' }))
        // The lease may have expired and passed to another caller.
        .catch(() => {});
    }
    await Promise.all([this.#lastWrite, this.#leasing]);
  }

  reportUnacknowledged(): void {
    if (this.#unacknowledgedBytes === 0) return;
    this.output.notify(`The last ${this.#unacknowledgedBytes} bytes typed may not have arrived.`);
  }

  async #acquireLease(): Promise<void> {
    try {
      const { session } = await this.session.call('terminal.lease', {
        action: 'acquire',
        ttlMs: LEASE_MS,
      });
      const { rows = session.rows, cols = session.cols } = windowSize();
      if (rows !== session.rows || cols !== session.cols) await this.fitWindow();
    } catch {
      // The following write reports the error, and the next key tries for the lease again.
      this.#renewAt = 0;
    }
  }

  #reportError(error: unknown): void {
    if (codeOf(error) === 'lease_conflict') this.#renewAt = 0;
    if (codeOf(error) === 'invalid_lifecycle' || steadyNow() < this.#nextErrorAt) return;
    this.#nextErrorAt = steadyNow() + RENEW_MS;
    this.output.notify(errorText(error));
  }
}
