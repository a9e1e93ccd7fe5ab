// The gateway's tokens in JetStream. A token is `hf_<id>_<secret>`, and only its hash is stored.
import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { uptime } from 'node:os';
import type { TokenFacts } from '../protocol/admin-methods.js';
import { bootId } from '../system/process-identity.js';
import type { JetStream } from './jetstream.js';
import { TOKENS } from './streams.js';

const CODE_MS = 600_000;

export interface StoredToken extends TokenFacts {
  hash: string;
  /** Of the call that made it, if that had a key. */
  fingerprint?: string;
  /** Until this time it is a one-time code, and no token. */
  codeUntil?: number;
  /** The same moment as its machine's uptime in ms, which no setting of the clock moves. */
  codeUptime?: { boot: string; until: number };
  /** The Unix user whose browser logged in over loopback. Nobody else may use it. */
  uid?: number;
  /** The key of the call that revoked it. It is kept for a while, so that a repeat is known. */
  revoked?: { at: number; key?: string };
}

function hashOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}

export function newToken(tokenId: string): { token: string; hash: string } {
  const token = `hf_${tokenId}_${randomBytes(32).toString('hex')}`;
  return { token, hash: hashOf(token).toString('hex') };
}

export function tokenIdOf(token: string): string | undefined {
  return /^hf_([0-9a-f]{12})_[0-9a-f]{64}$/.exec(token)?.[1];
}

export function isValid({ revoked, codeUntil, expiresAt = Infinity }: StoredToken): boolean {
  return !revoked && !codeUntil && expiresAt > Date.now();
}

export function isTokenOf(token: string, stored: StoredToken): boolean {
  return timingSafeEqual(hashOf(token), Buffer.from(stored.hash, 'hex'));
}

/** Only one who has the token, or its stored hash, can compute this. */
export function signWith({ hash }: StoredToken, text: string): string {
  return createHmac('sha256', Buffer.from(hash, 'hex')).update(text).digest('hex');
}

/** What makes a new token a one-time code. */
export function oneTimeCodeExpiry(
  createdAt: number,
): Pick<StoredToken, 'codeUntil' | 'codeUptime'> {
  const boot = bootId();
  return {
    codeUntil: createdAt + CODE_MS,
    codeUptime: boot ? { boot, until: uptime() * 1000 + CODE_MS } : undefined,
  };
}

function isLiveCode({ revoked, codeUntil = 0, codeUptime }: StoredToken): boolean {
  const outlived =
    codeUptime && codeUptime.boot === bootId() && codeUptime.until <= uptime() * 1000;
  return !revoked && !outlived && codeUntil > Date.now();
}

export class TokenStore {
  constructor(private readonly jetStream: JetStream) {}

  async get(tokenId: string): Promise<StoredToken | undefined> {
    return (await this.jetStream.get<StoredToken>(TOKENS, tokenId)).value;
  }

  /** Gives false if there is one of that id. */
  async create(token: StoredToken): Promise<boolean> {
    return (await this.jetStream.put(TOKENS, token.tokenId, token, 0)) > 0;
  }

  /** With the function that stores another there, which gives false if somebody else has since. */
  async getForUpdate(
    tokenId: string,
  ): Promise<{ stored?: StoredToken; swap(token: StoredToken): Promise<boolean> }> {
    const { value, revision } = await this.jetStream.get<StoredToken>(TOKENS, tokenId);
    return {
      stored: value,
      swap: async (token) => (await this.jetStream.put(TOKENS, tokenId, token, revision)) > 0,
    };
  }

  /** Gives the token for a one-time code, to the first who asks. With `uid`, it is that user's alone. */
  async redeem(code: string, uid?: number): Promise<string | undefined> {
    const tokenId = tokenIdOf(code);
    if (!tokenId) return undefined;
    const { stored, swap } = await this.getForUpdate(tokenId);
    if (!stored || !isLiveCode(stored) || !isTokenOf(code, stored)) return undefined;
    const { token, hash } = newToken(tokenId);
    const redeemed = { ...stored, hash, uid, codeUntil: undefined, codeUptime: undefined };
    return (await swap(redeemed)) ? token : undefined;
  }

  /** Revokes the token of that id if it is the one that is meant. Returns false if it is not. */
  async revokeIf(tokenId: string, isMeant: (stored: StoredToken) => boolean): Promise<boolean> {
    for (;;) {
      const { stored, swap } = await this.getForUpdate(tokenId);
      if (!stored || !isMeant(stored)) return false;
      if (stored.revoked || (await swap({ ...stored, revoked: { at: Date.now() } }))) return true;
    }
  }

  async replace(token: StoredToken): Promise<void> {
    await this.jetStream.put(TOKENS, token.tokenId, token);
  }

  /** Spares what has been stored under that id since `place`. */
  remove(tokenId: string, place: number): Promise<void> {
    return this.jetStream.remove(TOKENS, tokenId, place);
  }

  /** In the order in which they were stored, each with its place in that order. */
  async *all(after: number): AsyncGenerator<{ token: StoredToken; place: number }, void> {
    for (
      let stored;
      (stored = await this.jetStream.next(`KV_${TOKENS}`, `$KV.${TOKENS}.*`, after + 1));
    ) {
      after = stored.seq;
      if (stored.data.length > 0) yield { token: stored.json(), place: after };
    }
  }

  /** Hears of each token that is changed while the connection is up, a moment before it is stored. */
  watch(onRevoked: (tokenId: string) => void): void {
    this.jetStream.connection.subscribe(`$KV.${TOKENS}.*`, {
      callback(error, message) {
        // A delete by the NATS tools leaves an empty message.
        const gone =
          !error && (message.data.length === 0 || message.string().includes('"revoked":{'));
        if (gone) onRevoked(message.subject.split('.').at(-1) ?? '');
      },
    });
  }
}
