// `node.json`: this state directory's identity in a cluster, and what it remembers of the cluster.
import { createHash, randomBytes } from 'node:crypto';
import { messageOf } from '../protocol/errors.js';
import { NAME_PATTERN } from '../protocol/names.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { readDescription } from './description.js';
import { DiskReserve } from './disk-reserve.js';
import type { Layout } from './layout.js';
import { CorruptFile } from './records.js';

interface NodeState {
  name: string;
  /** Random. Together with the name, it determines the node's id. */
  seed: string;
  /** The node's previous name, which the cluster may still list. */
  formerName?: string;
  draining?: boolean;
  /** When the node last learned that it had been forgotten. Older sessions count as lost. */
  forgottenAt?: number;
  /** The epoch for which the node's claims have been written to JetStream. */
  claimsIn?: string;
  /** The other nodes' names, for starting up while the registry is unavailable. */
  peers?: string[];
}

function newSeed(): string {
  return randomBytes(16).toString('hex');
}

function read(path: string): NodeState | undefined {
  try {
    const file = readIfPresent(path);
    const state: NodeState | undefined = file && JSON.parse(file.toString());
    if (!file || (state?.seed && NAME_PATTERN.test(state.name))) return state;
    throw new Error('it lacks a field');
  } catch (error) {
    throw new Error(
      `${path} can't be read (${messageOf(error)}). Remove it, and start under the node's name with --node. Its sessions are kept.`,
      { cause: error },
    );
  }
}

function lastCreatedAt(layout: Layout): number {
  let last = 0;
  for (const key of layout.storedSessions()) {
    try {
      last = Math.max(last, readDescription(layout.session(key))?.createdAt ?? 0);
    } catch (error) {
      // A session with a corrupt description is already lost.
      if (!(error instanceof CorruptFile)) throw error;
    }
  }
  return last;
}

export class NodeFile {
  #state: NodeState;

  /** `fallback` is stored on first use, because a laptop's host name changes with its network. */
  constructor(
    private readonly layout: Layout,
    given: string | undefined,
    fallback: string,
  ) {
    const stored = read(layout.nodeFile);
    const name = given ?? stored?.name ?? fallback;
    this.#state = stored ?? { name, seed: newSeed() };
    if (name !== stored?.name)
      this.#store({
        name,
        formerName: [stored?.formerName, stored?.name].find((each) => each && each !== name),
      });
  }

  get state(): Readonly<NodeState> {
    return this.#state;
  }

  /** The id depends on the name, so that clones of one machine image are different nodes. */
  idFor(name: string): string {
    return createHash('sha256').update(`${this.#state.seed} ${name}`).digest('hex').slice(0, 16);
  }

  update(change: Pick<NodeState, 'formerName' | 'draining' | 'claimsIn' | 'peers'>): void {
    if (JSON.stringify({ ...this.#state, ...change }) !== JSON.stringify(this.#state))
      this.#store(change);
  }

  /** Gives the node a new id under the same name, after the cluster has forgotten it. */
  resetIdentity(): void {
    // The clock may have been set back since a session was created.
    const forgottenAt = Math.max(Date.now(), lastCreatedAt(this.layout));
    this.#store({ seed: newSeed(), forgottenAt });
  }

  #store(change: Partial<NodeState>): void {
    const state = { ...this.#state, ...change };
    const write = (): void =>
      writeAtomically(this.layout.nodeFile, JSON.stringify(state), { flush: true });
    new DiskReserve(this.layout).writeUsingReserve(write);
    this.#state = state;
  }
}
