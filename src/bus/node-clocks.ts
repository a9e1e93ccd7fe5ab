// The nodes' clocks as one client has last read them, from which it makes its requests' deadlines.
import { isSessionId } from '../protocol/names.js';
import { RemoteClock } from './deadline.js';

/** A request that any node may take has a deadline for so many. Another node costs a round trip. */
const OFFERED_CLOCKS = 8;

const MAX_CLOCKS = 256;
const MAX_SESSIONS = 16_384;

export class NodeClocks {
  /** By instance, the most recently read last. */
  readonly #clocks = new Map<string, RemoteClock>();
  /** Instances, by session. */
  readonly #homes = new Map<string, string>();

  /** `sessionId` is the session that the reply was about. Returns the node's instance. */
  record(reading: string, sessionId: unknown): string {
    const clock = new RemoteClock(reading);
    const { instance } = clock;
    this.#clocks.delete(instance);
    if (this.#clocks.size >= MAX_CLOCKS) this.#clocks.clear();
    this.#clocks.set(instance, clock);
    if (typeof sessionId !== 'string' || this.#homes.get(sessionId) === instance) return instance;
    if (this.#homes.size >= MAX_SESSIONS) this.#homes.clear();
    if (isSessionId(sessionId)) this.#homes.set(sessionId, instance);
    return instance;
  }

  /** The header for a request to a session, to a node's entry, or to any node. */
  deadlineFor(target: string, ms: number): string {
    const known = this.#clocks.get(this.#homes.get(target) ?? target);
    if (known) return known.deadlineIn(ms);
    const recent = [...this.#clocks.values()].slice(-OFFERED_CLOCKS);
    return recent.map((clock) => clock.deadlineIn(ms)).join(',') || `+${ms}`;
  }
}
