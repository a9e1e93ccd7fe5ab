// The claims by which one name, or one creation's key, makes one session in the whole cluster.
import type { JetStream } from './jetstream.js';
import { KEYS, NAMES } from './streams.js';

export interface Claim {
  node: string;
  nodeId: string;
  sessionId: string;
  /** With a key: of the params that it came with. */
  fingerprint?: string;
}

const BUCKET_OF = { name: NAMES, key: KEYS } as const;

/** `what` is a session's name, or the hash of a key. */
export interface ClaimTarget {
  kind: keyof typeof BUCKET_OF;
  owner: string;
  what: string;
}

export class ClaimStore {
  constructor(private readonly jetStream: JetStream) {}

  async holder(claimed: ClaimTarget): Promise<Claim | undefined> {
    return (await this.#get(claimed)).value;
  }

  /** Gives the claim that is in the way, if there is one that `stands`. */
  async take(
    claimed: ClaimTarget,
    claim: Claim,
    stands: (held: Claim) => Promise<boolean>,
  ): Promise<Claim | undefined> {
    const { kind, owner, what } = claimed;
    const put = (revision: number): Promise<number> =>
      this.jetStream.put(BUCKET_OF[kind], `${owner}.${what}`, claim, revision);
    for (let revision = 0; !(await put(revision));) {
      const found = await this.#get(claimed);
      if (found.value && (await stands(found.value))) return found.value;
      revision = found.revision;
    }
    return undefined;
  }

  /** For a session that exists, whatever was claimed while its claim was missing. */
  async restore({ kind, owner, what }: ClaimTarget, claim: Claim): Promise<void> {
    await this.jetStream.put(BUCKET_OF[kind], `${owner}.${what}`, claim);
  }

  /** Withdraws the claim if it names this session. */
  async release(claimed: ClaimTarget, sessionId: string): Promise<void> {
    const { kind, owner, what } = claimed;
    const { value, revision } = await this.#get(claimed);
    if (value?.sessionId === sessionId)
      await this.jetStream.remove(BUCKET_OF[kind], `${owner}.${what}`, revision);
  }

  #get({ kind, owner, what }: ClaimTarget): Promise<{ value?: Claim; revision: number }> {
    return this.jetStream.get(BUCKET_OF[kind], `${owner}.${what}`);
  }
}
