// Checks tokens, and tells those who use one when it has been revoked or has expired.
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

/** While JetStream is away, a token that was found good this recently is taken to be so still. */
const TRUSTED_MS = 3_600_000;
const TOKENS_REMEMBERED = 10_000;

/** A revocation that was missed, as during a reconnect, is noticed within this. */
const REVIEW_MS = 30_000;

/** It revokes the token and can do nothing else, so a browser may keep it after it has forgotten the token. */
export function logoutCodeOf(token: StoredToken): string {
  return `logout_${token.tokenId}_${signWith(token, 'logout')}`;
}

async function requireOwnUser({ uid }: StoredToken, socket: Socket): Promise<void> {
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
  readonly #known = new Map<string, { token: StoredToken; checkedAt: number }>();
  /** Each with its token's hash, since a link's id passes to a later link. */
  readonly #users = new Map<string, Map<() => void, string>>();
  /** The lookups under way, which a revocation must not slip past. */
  readonly #lookups = new Set<{ tokenId: string; revoked: boolean }>();
  readonly #reviews = setInterval(() => void this.review(), REVIEW_MS);

  constructor(
    private readonly store: TokenStore,
    private readonly failures: FailedLogins,
  ) {
    store.watch((tokenId) => this.#revoked(tokenId));
  }

  async admit(given: string | undefined, socket: Socket): Promise<StoredToken> {
    const { remoteAddress: address = '' } = socket;
    if (!given)
      throw new HoldfastError(
        'unauthenticated',
        'A token is needed, over HTTP in "Authorization: Bearer". "holdfast token create" makes one.',
      );
    const tokenId = tokenIdOf(given) ?? '';
    const known = this.#known.get(tokenId)?.token;
    // One client's wrong token must not lock out those who share its address.
    if (!(known && isTokenOf(given, known))) this.#checkFailures(address);
    let token = tokenId ? await this.#lookUp(tokenId) : undefined;
    if (token?.uid !== undefined && isTokenOf(given, token)) {
      await requireOwnUser(token, socket);
      // Nothing was watching for a revocation meanwhile.
      token = await this.#lookUp(tokenId);
    }
    if (token && isTokenOf(given, token)) return token;
    throw this.#refuse(address);
  }

  /** Shows a client that this gateway has its token's hash, before the client sends the token. */
  async identify(tokenId: string, nonce: string, address: string): Promise<string> {
    if (!this.#known.has(tokenId)) this.#checkFailures(address);
    const token = await this.#lookUp(tokenId);
    if (!token) throw this.#refuse(address);
    return signWith(token, identityText(nonce));
  }

  /** Every gateway hears of it, and ends what uses the token. */
  async logOut(token: StoredToken): Promise<void> {
    if (token.sessionId)
      throw forbidden("A link may be shared, so only its session's owner can revoke it.");
    await this.#revokeIf(token.tokenId, ({ hash }) => hash === token.hash);
  }

  async logOutByCode(code: string, address: string): Promise<void> {
    const tokenId = /^logout_([0-9a-f]{12})_[0-9a-f]{64}$/.exec(code)?.[1] ?? '';
    const fits = (token: StoredToken): boolean =>
      timingSafeEqual(Buffer.from(logoutCodeOf(token)), Buffer.from(code));
    const known = this.#known.get(tokenId)?.token;
    if (!(known && fits(known))) this.#checkFailures(address);
    if (tokenId && (await this.#revokeIf(tokenId, fits))) return;
    this.failures.note(address);
    throw new HoldfastError('unauthenticated', 'The code is wrong, or its token has long ended.');
  }

  /** With `uid`, the token works only for that Unix user. */
  async redeem(code: string, address: string, uid?: number): Promise<string> {
    this.#checkFailures(address);
    const token = await this.store.redeem(code, uid).catch((error: unknown) => {
      throw jetStreamUnavailable('A login', error);
    });
    if (token) return token;
    this.failures.note(address);
    throw new HoldfastError(
      'unauthenticated',
      'The code is wrong, used or expired. "holdfast open" makes another.',
    );
  }

  /** Calls `onEnd` if the token stops being valid. Gives the function that withdraws it. */
  watch({ tokenId, hash, expiresAt }: StoredToken, onEnd: () => void): () => void {
    const users = this.#users.get(tokenId) ?? new Map<() => void, string>();
    this.#users.set(tokenId, users.set(onEnd, hash));
    let cancel: (() => void) | undefined;
    // An expiry is a date, so this waits again after a clock is set back. `review` sees one set forward.
    const awaitExpiry = (date: number): void => {
      const left = date - Date.now();
      cancel = atTime(steadyNow() + left, () => (date > Date.now() ? awaitExpiry(date) : onEnd()));
    };
    if (expiresAt !== undefined) awaitExpiry(expiresAt);
    return () => {
      cancel?.();
      if (users.delete(onEnd) && users.size === 0) this.#users.delete(tokenId);
    };
  }

  async review(): Promise<void> {
    // What can't be looked up now is looked up next time.
    for (const tokenId of [...this.#users.keys()]) await this.#lookUp(tokenId).catch(() => {});
  }

  close(): void {
    clearInterval(this.#reviews);
  }

  #refuse(address: string): HoldfastError {
    this.failures.note(address);
    return new HoldfastError('unauthenticated', 'The token is wrong, revoked or expired.');
  }

  async #revokeIf(tokenId: string, isMeant: (token: StoredToken) => boolean): Promise<boolean> {
    const revoked = await this.store.revokeIf(tokenId, isMeant).catch((error: unknown) => {
      throw jetStreamUnavailable('Logging out', error);
    });
    if (revoked) this.#revoked(tokenId);
    return revoked;
  }

  #checkFailures(address: string): void {
    if (this.failures.isSpent(address))
      throw new HoldfastError(
        'capacity_exceeded',
        'Too many wrong tokens have come from this address. Try again in a minute.',
      );
  }

  /** Gives the token if it is valid. */
  async #lookUp(tokenId: string): Promise<StoredToken | undefined> {
    const lookup = { tokenId, revoked: false };
    this.#lookups.add(lookup);
    let token: StoredToken | undefined;
    try {
      token = await this.store.get(tokenId);
      this.#known.delete(tokenId);
      if (token) this.#known.set(tokenId, { token, checkedAt: steadyNow() });
    } catch (error) {
      const known = this.#known.get(tokenId);
      if (!known || known.checkedAt + TRUSTED_MS < steadyNow())
        throw jetStreamUnavailable('A new token', error);
      ({ token } = known);
    } finally {
      this.#lookups.delete(lookup);
    }
    const [oldest = ''] = this.#known.keys();
    if (this.#known.size > TOKENS_REMEMBERED) this.#known.delete(oldest);
    if (!token || !isValid(token) || lookup.revoked) return void this.#revoked(tokenId);
    for (const [onEnd, hash] of [...(this.#users.get(tokenId) ?? [])])
      if (hash !== token.hash) onEnd();
    return token;
  }

  #revoked(tokenId: string): void {
    this.#known.delete(tokenId);
    for (const lookup of this.#lookups) lookup.revoked ||= lookup.tokenId === tokenId;
    for (const [onEnd] of [...(this.#users.get(tokenId) ?? [])]) onEnd();
  }
}
