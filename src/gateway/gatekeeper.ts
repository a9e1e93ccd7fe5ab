// Checks tokens, and tells those who use one when it has been revoked or has expired.
import { jetStreamAway } from '../bus/jetstream.js';
import {
  isTokenOf,
  isValid,
  tokenIdOf,
  type StoredToken,
  type TokenStore,
} from '../bus/token-store.js';
import { HoldfastError } from '../protocol/errors.js';
import { atTime } from '../system/timers.js';
import type { FailedLogins } from './failed-logins.js';

/** While JetStream is away, a token that was found good this recently is taken to be so still. */
const TRUSTED_MS = 3_600_000;
const TOKENS_REMEMBERED = 10_000;

/** A revocation that was missed, as during a reconnect, is noticed within this. */
const REVIEW_MS = 30_000;

export class Gatekeeper {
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

  async admit(given: string | undefined, address: string): Promise<StoredToken> {
    if (!given)
      throw new HoldfastError(
        'unauthenticated',
        'A token is needed, over HTTP in "Authorization: Bearer". "holdfast token create" makes one.',
      );
    const tokenId = tokenIdOf(given) ?? '';
    const known = this.#known.get(tokenId)?.token;
    // One client's wrong token must not lock out those who share its address.
    if (!(known && isTokenOf(given, known))) this.#checkFailures(address);
    const token = tokenId ? await this.#lookUp(tokenId) : undefined;
    if (token && isTokenOf(given, token)) return token;
    this.failures.note(address);
    throw new HoldfastError('unauthenticated', 'The token is wrong, revoked or expired.');
  }

  async redeem(code: string, address: string): Promise<string> {
    this.#checkFailures(address);
    const token = await this.store.redeem(code).catch((error: unknown) => {
      throw jetStreamAway('A login', error);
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
    const cancel = expiresAt === undefined ? undefined : atTime(expiresAt, onEnd);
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
      if (token) this.#known.set(tokenId, { token, checkedAt: Date.now() });
    } catch (error) {
      const known = this.#known.get(tokenId);
      if (!known || known.checkedAt + TRUSTED_MS < Date.now())
        throw jetStreamAway('A new token', error);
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
