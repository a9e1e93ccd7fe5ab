// Registers this process as a visitor of a terminal (`terminal.visit`). The session undoes a
// visitor's changes, such as its window size, when the visitor leaves or dies.
import { randomUUID } from 'node:crypto';
import type { SessionParams, TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { identify, type ProcessIdentity } from '../../system/process-identity.js';
import { waitAtMost } from '../../system/timers.js';

const TTL_MS = 10_000;
const RENEW_MS = 3000;

/** How long an exiting command waits for its leave to be acknowledged. */
const LEAVE_MS = 1000;

type Changes = Pick<SessionParams<'terminal.visit'>, 'rows' | 'cols' | 'sshAgent' | 'shownIn'>;

/**
 * The protocol rejects a start time before boot, which macOS reports after its clock is set back.
 */
function ownProcess(): ProcessIdentity | undefined {
  const identity = identify(process.pid);
  return (identity.startTicks ?? 0) >= 0 ? identity : undefined;
}

export class VisitHandle {
  readonly #identity = { visitorId: randomUUID(), process: ownProcess(), ttlMs: TTL_MS };
  #changes: Changes = {};
  #timer?: NodeJS.Timeout;
  #renewing = false;
  readonly #leaving = new AbortController();

  constructor(private readonly session: TerminalHandle) {}

  /**
   * Joins, or rejoins as the latest visitor. The changes are added to this visit's earlier ones.
   */
  async join(changes: Changes): Promise<void> {
    const joined = { ...this.#changes, ...changes };
    await this.#send('join', joined);
    this.#changes = joined;
    this.#timer ??= setInterval(() => void this.#renew(), RENEW_MS).unref();
  }

  async leave(): Promise<void> {
    this.#leaving.abort();
    if (!this.#timer) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    const { visitorId } = this.#identity;
    // If this call fails, the visit expires anyway.
    const left = this.session
      .call('terminal.visit', { action: 'leave', visitorId })
      .catch(() => {});
    await waitAtMost(LEAVE_MS, left);
  }

  async #renew(): Promise<void> {
    if (this.#renewing) return;
    this.#renewing = true;
    // If this renewal fails and the visit expires, the next renewal rejoins.
    await this.#send('renew', this.#changes).catch(() => {});
    this.#renewing = false;
  }

  async #send(action: 'join' | 'renew', changes: Changes): Promise<void> {
    const { signal } = this.#leaving;
    try {
      await this.session.call(
        'terminal.visit',
        { action, ...this.#identity, ...changes },
        { signal },
      );
    } catch (error) {
      // A view-only token can't visit, but it also changes nothing that would need undoing.
      if (codeOf(error) !== 'forbidden' && !signal.aborted) throw error;
    }
  }
}
