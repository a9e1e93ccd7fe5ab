// A client's latest reading of each node's clock, from which it builds its requests' deadline
// headers.
import { isSessionId } from '../protocol/names.js';
import { RemoteClock } from './deadline.js';

/**
 * A request to any node carries deadlines for this many nodes. Reaching another node costs a retry.
 */
const CLOCKS_PER_REQUEST = 8;

const MAX_CLOCKS = 256;
const MAX_SESSIONS = 16_384;

export class NodeClocks {
  /** By instance, the most recently read last. */
  readonly #clocks = new Map<string, RemoteClock>();
  /** The instance that has each session, by session id. */
  readonly #instanceOfSession = new Map<string, string>();

  /** `sessionId` is the session that the reply was about. Returns the node's instance. */
  record(reading: string, sessionId: unknown): string {
    const clock = new RemoteClock(reading);
    const { instance } = clock;
    this.#clocks.delete(instance);
    if (this.#clocks.size >= MAX_CLOCKS) this.#clocks.clear();
    this.#clocks.set(instance, clock);
    if (typeof sessionId !== 'string' || this.#instanceOfSession.get(sessionId) === instance)
      return instance;
    if (this.#instanceOfSession.size >= MAX_SESSIONS) this.#instanceOfSession.clear();
    if (isSessionId(sessionId)) this.#instanceOfSession.set(sessionId, instance);
    return instance;
  }

  /** Returns the deadline header for a request to a session, to a node's entry, or to any node. */
  deadlineFor(target: string, ms: number): string {
    const known = this.#clocks.get(this.#instanceOfSession.get(target) ?? target);
    if (known) return known.deadlineIn(ms);
    const recent = [...this.#clocks.values()].slice(-CLOCKS_PER_REQUEST);
    return recent.map((clock) => clock.deadlineIn(ms)).join(',') || `+${ms}`;
  }
}
