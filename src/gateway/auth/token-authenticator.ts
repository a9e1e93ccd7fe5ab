// Authenticates tokens, and notifies a token's watchers when it is revoked or expires.
import { timingSafeEqual } from 'node:crypto';
import type { Socket } from 'node:net';
import { jetStreamUnavailable } from '../../bus/jetstream.js';
import {
  isTokenOf,
  isValid,
  signWith,
  tokenIdOf,
  type StoredToken,
  type TokenStore,
} from '../../bus/token-store.js';
import { forbidden, HoldfastError } from '../../protocol/errors.js';
import { identityText } from '../../protocol/frames.js';
import { steadyNow } from '../../system/clock.js';
import { atTime } from '../../system/timers.js';
import type { FailedLogins } from './failed-logins.js';
import { isLoopback, peerUid } from './peer-user.js';

/** While JetStream is unavailable, a token that was verified this recently is still accepted. */
const CACHE_TRUST_MS = 3_600_000;
const MAX_CACHED_TOKENS = 10_000;

/** A missed revocation, for example during a reconnect, is noticed within this interval. */
const RECONCILE_MS = 30_000;

/** A logout code can only revoke its token, so a browser may keep it after dropping the token. */
export function logoutCodeOf(token: StoredToken): string {
  return `logout_${token.tokenId}_${signWith(token, 'logout')}`;
}

/** A browser login is bound to the Unix user who redeemed its code. */
async function requireBoundUser({ uid }: StoredToken, socket: Socket): Promise<void> {
  if (uid === undefined) return;
  const peer = await peerUid(socket);
  if (peer === uid) return;
  throw peer === undefined && isLoopback(socket)
    ? new HoldfastError(
        'unavailable',
        "The gateway can't tell which user is connecting. Try again.",
      )
    : new HoldfastError(
        'unauthenticated',
        'This login works only for the user and the machine that made it. "holdfast open" makes another.',
      );
}

export class TokenAuthenticator {
  readonly #cache = new Map<string, { token: StoredToken; checkedAt: number }>();
  /** Each token id's `onEnd` callbacks. Each has its token's hash, because link ids are reused. */
  readonly #watchers = new Map<string, Map<() => void, string>>();
  /**
   * Lookups in progress. A revocation marks them, so a stale reply cannot admit a revoked token.
   */
  readonly #lookups = new Set<{ tokenId: string; revoked: boolean }>();
  readonly #reconcileTimer = setInterval(() => void this.reconcile(), RECONCILE_MS);

  constructor(
    private readonly store: Pick<TokenStore, 'get' | 'watch' | 'redeem' | 'revokeIf'>,
    private readonly failures: FailedLogins,
  ) {
    store.watch((tokenId) => this.#handleRevoked(tokenId));
  }

  async authenticate(presented: string | undefined, socket: Socket): Promise<StoredToken> {
    const { remoteAddress: address = '' } = socket;
    if (!presented)
      throw new HoldfastError(
        'unauthenticated',
        'A token is needed, over HTTP in "Authorization: Bearer". "holdfast token create" makes one.',
      );
    const tokenId = tokenIdOf(presented) ?? '';
    const cached = this.#cache.get(tokenId)?.token;
    // A cached valid token skips the rate limit, so one client's failures cannot lock out others at
    // the same address.
    if (!(cached && isTokenOf(presented, cached))) this.failures.requireAllowed(address);
    let token = tokenId ? await this.#lookUp(tokenId) : undefined;
    if (token?.uid !== undefined && isTokenOf(presented, token)) {
      await requireBoundUser(token, socket);
      // The token may have been revoked during the uid check.
      token = await this.#lookUp(tokenId);
    }
    if (token && isTokenOf(presented, token)) return token;
    throw this.#reject(address);
  }

  /**
   * Returns proof that this gateway knows the token's hash. Clients ask before sending the token.
   */
  async identify(tokenId: string, nonce: string, address: string): Promise<string> {
    if (!this.#cache.has(tokenId)) this.failures.requireAllowed(address);
    const token = await this.#lookUp(tokenId);
    if (!token) throw this.#reject(address);
    return signWith(token, identityText(nonce));
  }

  /** Revokes the token. Every gateway is notified and ends the requests that use it. */
  async logOut(token: StoredToken): Promise<void> {
    if (token.sessionId)
      throw forbidden("A link may be shared, so only its session's owner can revoke it.");
    await this.#revokeIf(token.tokenId, ({ hash }) => hash === token.hash);
  }

  async logOutByCode(code: string, address: string): Promise<void> {
    const tokenId = /^logout_([0-9a-f]{12})_[0-9a-f]{64}$/.exec(code)?.[1] ?? '';
    const matchesCode = (token: StoredToken): boolean =>
      timingSafeEqual(Buffer.from(logoutCodeOf(token)), Buffer.from(code));
    const cached = this.#cache.get(tokenId)?.token;
    if (!(cached && matchesCode(cached))) this.failures.requireAllowed(address);
    if (tokenId && (await this.#revokeIf(tokenId, matchesCode))) return;
    this.failures.record(address);
    throw new HoldfastError('unauthenticated', 'The code is wrong, or its token no longer exists.');
  }

  /** Exchanges a one-time code for a token. With `uid`, the token works only for that Unix user. */
  async redeem(code: string, address: string, uid?: number): Promise<string> {
    this.failures.requireAllowed(address);
    const token = await this.store.redeem(code, uid).catch((error: unknown) => {
      throw jetStreamUnavailable('A login', error);
    });
    if (token) return token;
    this.failures.record(address);
    throw new HoldfastError(
      'unauthenticated',
      'The code is wrong, used or expired. "holdfast open" makes another.',
    );
  }

  /** Calls `onEnd` when the token stops being valid. Returns a function that stops watching. */
  watch({ tokenId, hash, expiresAt }: StoredToken, onEnd: () => void): () => void {
    const watchers = this.#watchers.get(tokenId) ?? new Map<() => void, string>();
    this.#watchers.set(tokenId, watchers.set(onEnd, hash));
    let cancel: (() => void) | undefined;
    // The expiry is wall-clock time, so the timer is re-armed if the clock was set back.
    // `reconcile` catches a clock that was set forward.
    const awaitExpiry = (date: number): void => {
      const remainingMs = date - Date.now();
      cancel = atTime(steadyNow() + remainingMs, () =>
        date > Date.now() ? awaitExpiry(date) : onEnd(),
      );
    };
    if (expiresAt !== undefined) awaitExpiry(expiresAt);
    return () => {
      cancel?.();
      if (watchers.delete(onEnd) && watchers.size === 0) this.#watchers.delete(tokenId);
    };
  }

  /** Re-reads every watched token from the store, to catch missed revocations. */
  async reconcile(): Promise<void> {
    // A failed lookup is retried by the next reconcile.
    for (const tokenId of [...this.#watchers.keys()]) await this.#lookUp(tokenId).catch(() => {});
  }

  close(): void {
    clearInterval(this.#reconcileTimer);
  }

  #reject(address: string): HoldfastError {
    this.failures.record(address);
    return new HoldfastError('unauthenticated', 'The token is wrong, revoked or expired.');
  }

  async #revokeIf(tokenId: string, matches: (token: StoredToken) => boolean): Promise<boolean> {
    const revoked = await this.store.revokeIf(tokenId, matches).catch((error: unknown) => {
      throw jetStreamUnavailable('Logging out', error);
    });
    if (revoked) this.#handleRevoked(tokenId);
    return revoked;
  }

  /** Returns the token if it is valid, and ends its watchers if not. */
  async #lookUp(tokenId: string): Promise<StoredToken | undefined> {
    const lookup = { tokenId, revoked: false };
    this.#lookups.add(lookup);
    let token: StoredToken | undefined;
    try {
      token = await this.store.get(tokenId);
      this.#cache.delete(tokenId);
      if (token) this.#cache.set(tokenId, { token, checkedAt: steadyNow() });
    } catch (error) {
      const cached = this.#cache.get(tokenId);
      if (!cached || cached.checkedAt + CACHE_TRUST_MS < steadyNow())
        throw jetStreamUnavailable('A new token', error);
      ({ token } = cached);
    } finally {
      this.#lookups.delete(lookup);
    }
    const [oldest = ''] = this.#cache.keys();
    if (this.#cache.size > MAX_CACHED_TOKENS) this.#cache.delete(oldest);
    if (!token || !isValid(token) || lookup.revoked) return void this.#handleRevoked(tokenId);
    for (const [onEnd, hash] of [...(this.#watchers.get(tokenId) ?? [])])
      if (hash !== token.hash) onEnd();
    return token;
  }

  #handleRevoked(tokenId: string): void {
    this.#cache.delete(tokenId);
    for (const lookup of this.#lookups) lookup.revoked ||= lookup.tokenId === tokenId;
    for (const [onEnd] of [...(this.#watchers.get(tokenId) ?? [])]) onEnd();
  }
}
