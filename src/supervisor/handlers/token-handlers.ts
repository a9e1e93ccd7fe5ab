// Handles the `token.*` methods, which manage the gateway's access tokens.
import { createHash, randomBytes } from 'node:crypto';
import { CREATION_KEY_MS } from '../../bus/streams.js';
import {
  isValid,
  newToken,
  oneTimeCodeExpiry,
  type StoredToken,
  type TokenStore,
} from '../../bus/token-store.js';
import { tokenFacts, type TokenFacts } from '../../protocol/admin-methods.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import { fingerprintOf, idempotencyConflict } from '../../store/fingerprint.js';
import { hashOf } from '../../system/hash.js';

const TOKENS_PER_PAGE = 200;

const CREATIONS_PER_SWEEP = 100;

/** Drops the fields that callers must not see, such as the hash. */
function publicFacts(stored: StoredToken): TokenFacts {
  return tokenFacts.parse(stored);
}

export class TokenHandlers {
  #creations = 0;

  constructor(private readonly store: TokenStore) {}

  async create(call: Call<'token.create'>): Promise<Result<'token.create'>> {
    const { owner, role, as: kind, name, sessionId, ttlMs, oneTime, idempotencyKey } = call.params;
    // A repeat derives the same id, and so finds the first attempt's token.
    const seed = idempotencyKey ?? randomBytes(16);
    const tokenId = createHash('sha256').update(seed).digest('hex').slice(0, 12);
    const { token, hash } = newToken(tokenId);
    const createdAt = Date.now();
    const stored: StoredToken = {
      tokenId,
      owner,
      role,
      sessionId,
      createdAt,
      hash,
      caller: { kind, id: name ?? tokenId },
      expiresAt: ttlMs && createdAt + ttlMs,
      ...(oneTime && oneTimeCodeExpiry(createdAt)),
      fingerprint: hashOf(`${fingerprintOf(call)} ${sessionId}`),
    };
    this.sweepOccasionally();
    if (await this.store.create(stored)) return { token, ...publicFacts(stored) };
    const earlier = await this.store.get(tokenId);
    if (!earlier || earlier.fingerprint !== stored.fingerprint) throw idempotencyConflict();
    return { ...publicFacts(earlier), replayed: true };
  }

  /** Also removes the tokens that ended so long ago that no repeated call can refer to them. */
  async list(
    { owner, page }: Parsed<'token.list'>,
    limit = TOKENS_PER_PAGE,
  ): Promise<Result<'token.list'>> {
    const tokens: TokenFacts[] = [];
    for await (const { token, revision } of this.store.all(Number(page ?? 0))) {
      const endedAt = token.revoked?.at ?? token.codeUntil ?? token.expiresAt ?? Infinity;
      if (endedAt + CREATION_KEY_MS < Date.now()) await this.store.remove(token.tokenId, revision);
      if (!isValid(token) || (owner !== undefined && owner !== token.owner)) continue;
      tokens.push(publicFacts(token));
      if (tokens.length >= limit) return { tokens, nextPage: String(revision) };
    }
    return { tokens };
  }

  async revoke({
    tokenId,
    idempotencyKey,
  }: Parsed<'token.revoke'>): Promise<Result<'token.revoke'>> {
    const stored = await this.store.get(tokenId);
    const key = idempotencyKey && hashOf(idempotencyKey);
    if (key && stored?.revoked?.key === key) return { replayed: true };
    if (!stored || stored.revoked)
      throw new HoldfastError(
        'not_found',
        `There is no token ${quote(tokenId)}. token.list shows the tokens.`,
      );
    await this.store.replace({ ...stored, revoked: { at: Date.now(), key } });
    return {};
  }

  /**
   * Call this for each new token. Now and then it runs a full listing, which removes old tokens.
   */
  sweepOccasionally(): void {
    // If the sweep fails, the next one removes what is left.
    if (++this.#creations % CREATIONS_PER_SWEEP === 0) this.list({}, Infinity).catch(() => {});
  }
}
