// Handles the `link.*` methods. A link is a read-only token for one session. Each session has a few
// fixed token ids (slots), so that its links are found without a search and an owner cannot fill
// the bucket.
import { createHash } from 'node:crypto';
import type { SessionRegistry } from '../../bus/session-registry.js';
import { isValid, newToken, type TokenForUpdate, type TokenStore } from '../../bus/token-store.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import type { SessionIndex } from '../index/session-index.js';
import type { TokenHandlers } from './token-handlers.js';

const LINKS_PER_SESSION = 8;

interface LinkHandlersDeps {
  tokenStore: Pick<TokenStore, 'getForUpdate' | 'replace'>;
  tokenHandlers: Pick<TokenHandlers, 'sweepOccasionally'>;
  index: Pick<SessionIndex, 'find'>;
  sessionRegistry: Pick<SessionRegistry, 'get'>;
}

export class LinkHandlers {
  constructor(private readonly deps: LinkHandlersDeps) {}

  async create(
    owner: string,
    { session: sessionId, ttlMs, idempotencyKey }: Parsed<'link.create'>,
  ): Promise<Result<'link.create'>> {
    const { index, sessionRegistry, tokenHandlers } = this.deps;
    if (!index.find(owner, sessionId) && !(await sessionRegistry.get(owner, sessionId)).value)
      throw sessionNotFound(sessionId);
    const fingerprint = idempotencyKey && hashOf(idempotencyKey);
    tokenHandlers.sweepOccasionally();
    // Retries if another call takes the free slot first.
    for (;;) {
      const slots = await this.#slotsOf(owner, sessionId);
      const earlier = slots.find(
        ({ stored }) => fingerprint && stored?.fingerprint === fingerprint,
      );
      if (earlier) return { expiresAt: earlier.stored?.expiresAt ?? 0, replayed: true };
      const free = slots.find(({ stored }) => !stored || !isValid(stored));
      if (!free)
        throw new HoldfastError(
          'capacity_exceeded',
          `The session already has ${LINKS_PER_SESSION} links, which is the maximum. Revoke them first.`,
        );
      const { tokenId, swap } = free;
      const { token, hash } = newToken(tokenId);
      const createdAt = Date.now();
      const expiresAt = createdAt + ttlMs;
      const link = { tokenId, owner, sessionId, hash, fingerprint, createdAt, expiresAt };
      if (await swap({ ...link, role: 'viewer', caller: { kind: 'human', id: 'guest' } }))
        return { token, expiresAt };
    }
  }

  async revoke(
    owner: string,
    { session: sessionId, idempotencyKey }: Parsed<'link.revoke'>,
  ): Promise<Result<'link.revoke'>> {
    const key = idempotencyKey && hashOf(idempotencyKey);
    const links = (await this.#slotsOf(owner, sessionId)).flatMap(({ stored }) => stored ?? []);
    const alreadyRevoked = links.filter(({ revoked }) => key && revoked?.key === key);
    const isRepeat = alreadyRevoked.length > 0;
    // A repeat finishes an interrupted first attempt, but keeps links that were created after it.
    const at = alreadyRevoked[0]?.revoked?.at ?? Date.now();
    const toRevoke = links.filter((link) => isValid(link) && (!isRepeat || link.createdAt <= at));
    for (const link of toRevoke)
      await this.deps.tokenStore.replace({ ...link, revoked: { at, key } });
    return { revoked: alreadyRevoked.length + toRevoke.length, replayed: isRepeat || undefined };
  }

  #slotsOf(owner: string, sessionId: string): Promise<(TokenForUpdate & { tokenId: string })[]> {
    return Promise.all(
      Array.from({ length: LINKS_PER_SESSION }, async (_, slot) => {
        const seed = `link ${owner} ${sessionId} ${slot}`;
        const tokenId = createHash('sha256').update(seed).digest('hex').slice(0, 12);
        return { tokenId, ...(await this.deps.tokenStore.getForUpdate(tokenId)) };
      }),
    );
  }
}
