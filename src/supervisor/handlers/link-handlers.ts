// The handlers of the `link.*` methods. A session has a few fixed places for links, so that an
// owner can't fill the bucket, and so that they are found without a search.
import { createHash } from 'node:crypto';
import { isValid, newToken, TokenStore } from '../../bus/token-store.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import { needingJetStream, type NodeParts } from '../node-parts.js';
import { sweepNowAndThen } from './token-handlers.js';

const LINKS_PER_SESSION = 8;

type Place = Awaited<ReturnType<TokenStore['getForUpdate']>> & { tokenId: string };

function placesOf(store: TokenStore, owner: string, sessionId: string): Promise<Place[]> {
  return Promise.all(
    Array.from({ length: LINKS_PER_SESSION }, async (_, index) => {
      const seed = `link ${owner} ${sessionId} ${index}`;
      const tokenId = createHash('sha256').update(seed).digest('hex').slice(0, 12);
      return { tokenId, ...(await store.getForUpdate(tokenId)) };
    }),
  );
}

async function createLink(
  store: TokenStore,
  owner: string,
  { session: sessionId, ttlMs, idempotencyKey }: Parsed<'link.create'>,
): Promise<Result<'link.create'>> {
  const fingerprint = idempotencyKey && hashOf(idempotencyKey);
  sweepNowAndThen(store);
  for (;;) {
    const places = await placesOf(store, owner, sessionId);
    const earlier = places.find(({ stored }) => fingerprint && stored?.fingerprint === fingerprint);
    if (earlier) return { expiresAt: earlier.stored?.expiresAt ?? 0, replayed: true };
    const free = places.find(({ stored }) => !stored || !isValid(stored));
    if (!free)
      throw new HoldfastError(
        'capacity_exceeded',
        `The session has ${LINKS_PER_SESSION} links. Revoke them first.`,
      );
    const { tokenId, swap } = free;
    const { token, hash } = newToken(tokenId);
    const [createdAt, expiresAt] = [Date.now(), Date.now() + ttlMs];
    const stored = { tokenId, owner, sessionId, hash, fingerprint, createdAt, expiresAt };
    if (await swap({ ...stored, role: 'viewer', caller: { kind: 'human', id: 'guest' } }))
      return { token, expiresAt };
  }
}

async function revokeLinks(
  store: TokenStore,
  owner: string,
  { session, idempotencyKey }: Parsed<'link.revoke'>,
): Promise<Result<'link.revoke'>> {
  const key = idempotencyKey && hashOf(idempotencyKey);
  const links = (await placesOf(store, owner, session)).flatMap(({ stored }) => stored ?? []);
  const done = links.filter(({ revoked }) => key && revoked?.key === key);
  // A repeat finishes what the first call left, and spares what was made since.
  const at = done[0]?.revoked?.at ?? Date.now();
  const valid = links.filter(
    (link) => isValid(link) && (done.length === 0 || link.createdAt <= at),
  );
  for (const link of valid) await store.replace({ ...link, revoked: { at, key } });
  return { revoked: done.length + valid.length, replayed: done.length > 0 || undefined };
}

export function answerLinkCall(
  parts: NodeParts,
  owner: string,
  call: Call<'link.create' | 'link.revoke'>,
): Promise<object> {
  const store = new TokenStore(parts.jetStream);
  const { session } = call.params;
  return needingJetStream<object>(parts, call.method, async () => {
    if (call.method === 'link.revoke') return revokeLinks(store, owner, call.params);
    if (
      !parts.index.find(owner, session) &&
      !(await parts.sessionRegistry.get(owner, session)).value
    )
      throw sessionNotFound(session);
    return createLink(store, owner, call.params);
  });
}
