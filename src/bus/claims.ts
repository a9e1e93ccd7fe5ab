// Stores claims in JetStream. A claim makes a session name or an idempotency key unique in the
// cluster.
import type { JetStream } from './jetstream.js';
import { isBucketIntact, type Epoch } from './prepare-streams.js';
import { KEYS, NAMES } from './streams.js';

/** A stored format, shared by all nodes. */
export interface Claim {
  node: string;
  nodeId: string;
  sessionId: string;
  /** For a key: the fingerprint of the params that the key was first used with. */
  fingerprint?: string;
}

const BUCKET_OF = { name: NAMES, key: KEYS } as const;

export interface ClaimTarget {
  kind: keyof typeof BUCKET_OF;
  owner: string;
  /** A session's name, or the hash of an idempotency key. */
  value: string;
}

function recordKey({ owner, value }: ClaimTarget): string {
  return `${owner}.${value}`;
}

export class ClaimStore {
  constructor(private readonly jetStream: JetStream) {}

  async holder(target: ClaimTarget): Promise<Claim | undefined> {
    return (await this.#get(target)).value;
  }

  /**
   * Stores `claim` by compare-and-set, replacing an existing claim unless `isValid` accepts that
   * one. Returns the existing claim if it stays, and `undefined` if `claim` won.
   */
  async acquire(
    target: ClaimTarget,
    claim: Claim,
    isValid: (existing: Claim) => Promise<boolean>,
  ): Promise<Claim | undefined> {
    let revision = 0;
    while (
      !(await this.jetStream.put(BUCKET_OF[target.kind], recordKey(target), claim, revision))
    ) {
      const existing = await this.#get(target);
      if (existing.value && (await isValid(existing.value))) return existing.value;
      revision = existing.revision;
    }
    return undefined;
  }

  /**
   * Rewrites an existing session's claim after a wipe. It overrides any claim made in the meantime.
   */
  async restore(target: ClaimTarget, claim: Claim): Promise<void> {
    await this.jetStream.put(BUCKET_OF[target.kind], recordKey(target), claim);
  }

  /** Removes the claim, if it belongs to this session. */
  async release(target: ClaimTarget, sessionId: string): Promise<void> {
    const { value, revision } = await this.#get(target);
    if (value?.sessionId === sessionId)
      await this.jetStream.remove(BUCKET_OF[target.kind], recordKey(target), revision);
  }

  /** Releases a session's claim on its name, on its key, or on both. */
  async releaseSession(
    owner: string,
    sessionId: string,
    { name, key }: { name?: string; key?: { hash: string } },
  ): Promise<void> {
    if (name !== undefined) await this.release({ kind: 'name', owner, value: name }, sessionId);
    if (key) await this.release({ kind: 'key', owner, value: key.hash }, sessionId);
  }

  /** Returns false if the claims of this kind have been wiped since `epoch` was read. */
  isIntact(kind: ClaimTarget['kind'], epoch: Epoch): Promise<boolean> {
    return isBucketIntact(this.jetStream, BUCKET_OF[kind], epoch);
  }

  #get(target: ClaimTarget): Promise<{ value?: Claim; revision: number }> {
    return this.jetStream.get(BUCKET_OF[target.kind], recordKey(target));
  }
}
