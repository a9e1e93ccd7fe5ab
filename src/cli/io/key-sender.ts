// Sends a person's keys to a session, and holds its lease for as long as they type.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';
import type { Context } from '../commands/shared/context.js';
import { windowSize } from './window-size.js';

/** So the lease ends 10 to 15 s after the last key. */
const LEASE_MS = 15_000;
const RENEW_MS = 5000;

/** The terminal sends these by itself, as its window gains and loses the focus. */
// eslint-disable-next-line no-control-regex -- they are escape sequences
const FOCUS_REPORTS = /^(?:\x1b\[[IO])+$/;

export class KeySender {
  /** Bytes that have not been acknowledged. */
  unacknowledgedBytes = 0;
  #renewAt = 0;
  #complainAt = 0;
  /** Keys wait behind the taking of the lease, in order. */
  #leasing: Promise<unknown> = Promise.resolve();
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly context: Context,
    private readonly session: TerminalHandle,
    private readonly fit: () => Promise<void>,
  ) {}

  type(keys: Buffer): void {
    if (keys.length === 0) return;
    const byHand = !FOCUS_REPORTS.test(keys.toString('latin1'));
    if (byHand && steadyNow() >= this.#renewAt) {
      this.#renewAt = steadyNow() + RENEW_MS;
      this.#leasing = this.#leasing.then(() => this.#takeLease());
    }
    this.unacknowledgedBytes += keys.length;
    this.#lastWrite = this.#leasing
      .then(() => this.session.write(keys))
      .catch((error: unknown) => byHand && this.#complain(error))
      .finally(() => (this.unacknowledgedBytes -= keys.length));
  }

  /** Resolves once the keys are acknowledged and the lease is given back. */
  async finish(): Promise<void> {
    await this.#lastWrite;
    if (this.#renewAt === 0) return;
    // It may have lapsed, and be another's by now.
    await this.session.call('terminal.lease', { action: 'release' }).catch(() => {});
  }

  async #takeLease(): Promise<void> {
    try {
      const { session } = await this.session.call('terminal.lease', {
        action: 'acquire',
        ttlMs: LEASE_MS,
      });
      const { rows = session.rows, cols = session.cols } = windowSize();
      if (rows !== session.rows || cols !== session.cols) await this.fit();
    } catch {
      // The write that follows says what is wrong, and the next key tries again.
      this.#renewAt = 0;
    }
  }

  #complain(error: unknown): void {
    if (codeOf(error) === 'lease_conflict') this.#renewAt = 0;
    if (codeOf(error) === 'invalid_lifecycle' || steadyNow() < this.#complainAt) return;
    this.#complainAt = steadyNow() + RENEW_MS;
    this.context.notify(messageOf(error));
  }
}
