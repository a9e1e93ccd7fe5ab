// The handlers of the `token.*` methods.
import { createHash, randomBytes } from 'node:crypto';
import { CREATION_KEY_MS } from '../../bus/streams.js';
import {
  oneTimeCodeExpiry,
  isValid,
  newToken,
  TokenStore,
  type StoredToken,
} from '../../bus/token-store.js';
import { tokenFacts, type AdminMethod, type TokenFacts } from '../../protocol/admin-methods.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import { fingerprintOf, idempotencyConflict } from '../../store/fingerprint.js';
import { hashOf } from '../../system/hash.js';
import { needingJetStream, type NodeParts } from '../node-parts.js';

const PAGE_TOKENS = 200;

/** Expired and revoked tokens are cleared away by listings, and by each so many creations. */
const CREATIONS_PER_SWEEP = 100;

let creations = 0;

export function sweepNowAndThen(store: TokenStore): void {
  // The next sweep takes what this one leaves.
  if (++creations % CREATIONS_PER_SWEEP === 0) listTokens(store, {}, Infinity).catch(() => {});
}

function factsOf(stored: StoredToken): TokenFacts {
  return tokenFacts.parse(stored);
}

async function createToken(
  store: TokenStore,
  call: Call<'token.create'>,
): Promise<Result<'token.create'>> {
  const { owner, role, as: kind, name, sessionId, ttlMs, oneTime, idempotencyKey } = call.params;
  const seed = idempotencyKey ?? randomBytes(16);
  const tokenId = createHash('sha256').update(seed).digest('hex').slice(0, 12);
  const { token, hash } = newToken(tokenId);
  const createdAt = Date.now();
  const stored: StoredToken = {
    ...{ tokenId, owner, role, sessionId, createdAt, hash },
    caller: { kind, id: name ?? tokenId },
    expiresAt: ttlMs && createdAt + ttlMs,
    ...(oneTime && oneTimeCodeExpiry(createdAt)),
    fingerprint: hashOf(`${fingerprintOf(call)} ${sessionId}`),
  };
  sweepNowAndThen(store);
  if (await store.create(stored)) return { token, ...factsOf(stored) };
  const earlier = await store.get(tokenId);
  if (!earlier || earlier.fingerprint !== stored.fingerprint) throw idempotencyConflict();
  return { ...factsOf(earlier), replayed: true };
}

async function listTokens(
  store: TokenStore,
  { owner, page }: Parsed<'token.list'>,
  limit = PAGE_TOKENS,
): Promise<Result<'token.list'>> {
  const tokens: TokenFacts[] = [];
  for await (const { token, place } of store.all(Number(page ?? 0))) {
    const endedAt = token.revoked?.at ?? token.codeUntil ?? token.expiresAt ?? Infinity;
    if (endedAt + CREATION_KEY_MS < Date.now()) await store.remove(token.tokenId, place);
    if (!isValid(token) || token.owner !== (owner ?? token.owner)) continue;
    if (tokens.push(factsOf(token)) >= limit) return { tokens, nextPage: String(place) };
  }
  return { tokens };
}

async function revokeToken(
  store: TokenStore,
  { tokenId, idempotencyKey }: Parsed<'token.revoke'>,
): Promise<Result<'token.revoke'>> {
  const stored = await store.get(tokenId);
  const key = idempotencyKey && hashOf(idempotencyKey);
  if (key && stored?.revoked?.key === key) return { replayed: true };
  if (!stored || stored.revoked)
    throw new HoldfastError(
      'not_found',
      `There is no token ${quote(tokenId)}. token.list shows those that exist.`,
    );
  await store.replace({ ...stored, revoked: { at: Date.now(), key } });
  return {};
}

export function answerTokenCall(
  parts: NodeParts,
  call: Call<AdminMethod & `token.${string}`>,
): Promise<object> {
  const store = new TokenStore(parts.jetStream);
  return needingJetStream<object>(parts, call.method, () => {
    if (call.method === 'token.create') return createToken(store, call);
    return call.method === 'token.list'
      ? listTokens(store, call.params)
      : revokeToken(store, call.params);
  });
}
