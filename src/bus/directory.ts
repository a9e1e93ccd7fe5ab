// The session directory and the claims: which node has a session, a name or a creation's key.
import { isFinished } from '../protocol/lifecycle.js';
import { isSessionId } from '../protocol/names.js';
import type { SessionFacts } from '../protocol/session.js';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';
import { DIRECTORY, KEYS, NAMES, type JetStream } from './jetstream.js';

export interface Claim {
  node: string;
  sessionId: string;
}

export class Directory {
  constructor(
    private readonly jetStream: JetStream,
    private readonly node: string,
  ) {}

  async record(facts: SessionFacts): Promise<void> {
    await this.jetStream.put(DIRECTORY, `${facts.owner}.${facts.sessionId}`, facts);
  }

  async facts(owner: string, sessionId: string): Promise<SessionFacts | undefined> {
    return (await this.jetStream.get<SessionFacts>(DIRECTORY, `${owner}.${sessionId}`)).value;
  }

  /** The node of a session, by its id or its name. */
  async locate(owner: string, target: string): Promise<string | undefined> {
    if (isSessionId(target)) return (await this.facts(owner, target))?.node;
    return (await this.jetStream.get<Claim>(NAMES, `${owner}.${target}`)).value?.node;
  }

  /** Gives the other node's claim, if one holds the key. */
  claimKey(owner: string, hash: string, sessionId: string): Promise<Claim | undefined> {
    return this.#claim(KEYS, `${owner}.${hash}`, sessionId, async () => true);
  }

  /** A name's claim stays when its session finishes, so that the name still leads to it. */
  claimName(owner: string, name: string, sessionId: string): Promise<Claim | undefined> {
    return this.#claim(NAMES, `${owner}.${name}`, sessionId, async (claim) => {
      const facts = await this.facts(owner, claim.sessionId);
      return !facts || !isFinished(facts.lifecycle);
    });
  }

  /** Withdraws the claims that name this session. */
  async release(owner: string, sessionId: string, name?: string, keyHash?: string): Promise<void> {
    for (const [bucket, key] of [[NAMES, name] as const, [KEYS, keyHash] as const]) {
      if (key === undefined) continue;
      const { value, revision } = await this.jetStream.get<Claim>(bucket, `${owner}.${key}`);
      if (value?.sessionId === sessionId)
        await this.jetStream.remove(bucket, `${owner}.${key}`, revision);
    }
  }

  /** Removes a deleted session's copies. Its key stays claimed, so that a repeat starts nothing. */
  async erase(owner: string, sessionId: string, name?: string): Promise<void> {
    await this.jetStream.purge(EVENT_STREAM, subjects.event(owner, sessionId, '>'));
    await this.release(owner, sessionId, name);
    await this.jetStream.remove(DIRECTORY, `${owner}.${sessionId}`);
  }

  /** The caller has checked this node's own disk, so a claim in this node's name is a leftover. */
  async #claim(
    bucket: typeof KEYS | typeof NAMES,
    key: string,
    sessionId: string,
    stillHolds: (claim: Claim) => Promise<boolean>,
  ): Promise<Claim | undefined> {
    const claim: Claim = { node: this.node, sessionId };
    for (let revision = 0; !(await this.jetStream.put(bucket, key, claim, revision));) {
      const found = await this.jetStream.get<Claim>(bucket, key);
      const held = found.value;
      if (held && held.node !== this.node && (await stillHolds(held))) return held;
      revision = found.revision;
    }
    return undefined;
  }
}
