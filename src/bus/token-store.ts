// The gateway's tokens in JetStream. A token is `hf_<id>_<secret>`, and only its hash is stored.
import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { uptime } from 'node:os';
import type { TokenFacts } from '../protocol/admin-methods.js';
import { bootId } from '../system/process-identity.js';
import type { JetStream } from './jetstream.js';
import { TOKENS } from './streams.js';

const CODE_LIFETIME_MS = 600_000;

export interface StoredToken extends TokenFacts {
  hash: string;
  /** Identifies the call that created the token, so that a repeat is recognised. */
  fingerprint?: string;
  /** Set for a one-time code, which must be redeemed for a token before this time. */
  codeUntil?: number;
  /** The same expiry as the machine's uptime in ms, which is not affected by setting the clock. */
  codeUptime?: { boot: string; until: number };
  /** The Unix user whose browser logged in over loopback. No other user may use the token. */
  uid?: number;
  /**
   * `key` is the hashed idempotency key of the revoking call, kept so that a repeat is recognised.
   */
  revoked?: { at: number; key?: string };
}

export interface TokenForUpdate {
  stored?: StoredToken;
  /** A compare-and-set. Returns false if the record has changed since it was read. */
  swap(token: StoredToken): Promise<boolean>;
}

function hashToken(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}

export function newToken(tokenId: string): { token: string; hash: string } {
  const token = `hf_${tokenId}_${randomBytes(32).toString('hex')}`;
  return { token, hash: hashToken(token).toString('hex') };
}

export function tokenIdOf(token: string): string | undefined {
  return /^hf_([0-9a-f]{12})_[0-9a-f]{64}$/.exec(token)?.[1];
}

export function isValid({ revoked, codeUntil, expiresAt = Infinity }: StoredToken): boolean {
  return !revoked && !codeUntil && expiresAt > Date.now();
}

export function isTokenOf(token: string, stored: StoredToken): boolean {
  return timingSafeEqual(hashToken(token), Buffer.from(stored.hash, 'hex'));
}

/** Returns an HMAC that can be computed only with the token or its stored hash. */
export function signWith({ hash }: StoredToken, text: string): string {
  return createHmac('sha256', Buffer.from(hash, 'hex')).update(text).digest('hex');
}

/** Returns the fields that make a new token a one-time code. */
export function oneTimeCodeExpiry(
  createdAt: number,
): Pick<StoredToken, 'codeUntil' | 'codeUptime'> {
  const boot = bootId();
  return {
    codeUntil: createdAt + CODE_LIFETIME_MS,
    codeUptime: boot ? { boot, until: uptime() * 1000 + CODE_LIFETIME_MS } : undefined,
  };
}

function isLiveCode({ revoked, codeUntil = 0, codeUptime }: StoredToken): boolean {
  const expiredByUptime =
    codeUptime && codeUptime.boot === bootId() && codeUptime.until <= uptime() * 1000;
  return !revoked && !expiredByUptime && codeUntil > Date.now();
}

export class TokenStore {
  constructor(private readonly jetStream: JetStream) {}

  async get(tokenId: string): Promise<StoredToken | undefined> {
    return (await this.jetStream.get<StoredToken>(TOKENS, tokenId)).value;
  }

  /** Returns false if a token with that id already exists. */
  async create(token: StoredToken): Promise<boolean> {
    return (await this.jetStream.put(TOKENS, token.tokenId, token, 0)) > 0;
  }

  async getForUpdate(tokenId: string): Promise<TokenForUpdate> {
    const { value, revision } = await this.jetStream.get<StoredToken>(TOKENS, tokenId);
    return {
      stored: value,
      swap: async (token) => (await this.jetStream.put(TOKENS, tokenId, token, revision)) > 0,
    };
  }

  /** Exchanges a one-time code for a token. With `uid`, only that Unix user may use the token. */
  async redeem(code: string, uid?: number): Promise<string | undefined> {
    const tokenId = tokenIdOf(code);
    if (!tokenId) return undefined;
    const { stored, swap } = await this.getForUpdate(tokenId);
    if (!stored || !isLiveCode(stored) || !isTokenOf(code, stored)) return undefined;
    const { token, hash } = newToken(tokenId);
    const redeemed = { ...stored, hash, uid, codeUntil: undefined, codeUptime: undefined };
    return (await swap(redeemed)) ? token : undefined;
  }

  /** Revokes the token with that id if `matches` accepts it, and otherwise returns false. */
  async revokeIf(tokenId: string, matches: (stored: StoredToken) => boolean): Promise<boolean> {
    for (;;) {
      const { stored, swap } = await this.getForUpdate(tokenId);
      if (!stored || !matches(stored)) return false;
      if (stored.revoked || (await swap({ ...stored, revoked: { at: Date.now() } }))) return true;
    }
  }

  async replace(token: StoredToken): Promise<void> {
    await this.jetStream.put(TOKENS, token.tokenId, token);
  }

  /** Does nothing if the token has been stored again since `revision`. */
  remove(tokenId: string, revision: number): Promise<void> {
    return this.jetStream.remove(TOKENS, tokenId, revision);
  }

  /** Yields the tokens stored after revision `after`, oldest first. */
  async *all(after: number): AsyncGenerator<{ token: StoredToken; revision: number }, void> {
    for (
      let stored;
      (stored = await this.jetStream.next(`KV_${TOKENS}`, `$KV.${TOKENS}.*`, after + 1));
    ) {
      after = stored.seq;
      if (stored.data.length > 0) yield { token: stored.json(), revision: after };
    }
  }

  /**
   * Reports each token that is revoked or deleted while the connection is up, just before that is
   * stored.
   */
  watch(onRevoked: (tokenId: string) => void): void {
    this.jetStream.connection.subscribe(`$KV.${TOKENS}.*`, {
      callback(error, message) {
        // A delete by the NATS tools leaves an empty message.
        const revoked =
          !error && (message.data.length === 0 || message.string().includes('"revoked":{'));
        if (revoked) onRevoked(message.subject.split('.').at(-1) ?? '');
      },
    });
  }
}
