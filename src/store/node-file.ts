// Who this state directory is in a cluster, and what it must remember about that. A stored format.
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
  seed: string;
  /** A name that it has given up, and that the cluster may still list. */
  formerName?: string;
  draining?: boolean;
  /** When it last found that it had been forgotten. Its sessions from before then are over. */
  forgottenAt?: number;
  /** The epoch in which its claims are in place. */
  claimsIn?: string;
  /** The names of the other nodes, for a start at which the registry can't be read. */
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
      // That session is lost already.
      if (!(error instanceof CorruptFile)) throw error;
    }
  }
  return last;
}

export class NodeFile {
  #state: NodeState;

  /** `fallback` is stored, since a laptop's host name changes with its network. */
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

  /** The name counts, so that copies of one machine image are different nodes. */
  idFor(name: string): string {
    return createHash('sha256').update(`${this.#state.seed} ${name}`).digest('hex').slice(0, 16);
  }

  update(change: Pick<NodeState, 'formerName' | 'draining' | 'claimsIn' | 'peers'>): void {
    if (JSON.stringify({ ...this.#state, ...change }) !== JSON.stringify(this.#state))
      this.#store(change);
  }

  /** Makes it another node under the same name. */
  resetIdentity(): void {
    // The clock may have been set back since a session began.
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
