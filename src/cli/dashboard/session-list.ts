// Keeps the owner's sessions, inbox and nodes current while the dashboard is open. Events only cause a
// refetch, so a missed or repeated event does no harm.
import type { Client } from '../../client/client.js';
import { codeOf } from '../../protocol/errors.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { Params } from '../../protocol/methods.js';
import type { NodeFacts } from '../../protocol/node.js';
import type { SessionFacts } from '../../protocol/session.js';
import { Notifier } from '../../system/timers.js';

const MAX_RUNNING = 10_000;
const MAX_FINISHED = 3000;
const PAGE_SIZE = 500;

/** Listings catch what has no event, such as a deletion. They are rarer the longer they are. */
const RELIST_MS = 5000;
const RELIST_MS_PER_SESSION = 15;

const NODES_MS = 3000;
/** The services count as down while the list of nodes is this late. */
const OUTAGE_MS = 2000;

const REFRESH_MS = 100;
/** With more stale sessions than this, one listing is cheaper than fetching each. */
const MAX_SINGLE_FETCHES = 50;
const FETCH_MS = 2000;

const REFRESH_EVENTS = [
  ...['created', 'running', 'exited', 'lost', 'closed', 'renamed', 'input', 'needs_input'],
  ...['command_started', 'command_finished', 'agent_state', 'accepted', 'agent_started'],
  ...['tool_started', 'tool_completed', 'action_updated', 'cancelled', 'completed', 'failed'],
  ...['runtime_queued', 'runtime_failed'],
];

function sleep(ms: number, signal: AbortSignal): Promise<unknown> {
  return new Notifier().wait(ms, signal);
}

export class SessionList {
  readonly sessions = new Map<string, SessionFacts>();
  items: InboxItem[] = [];
  /** How many things need the user, which may be more than `items` holds. */
  needCount = 0;
  nodes: NodeFacts[] = [];
  /** There are more sessions than the list holds. */
  truncated = false;
  outage = false;
  /** Why the last listing failed, if it did. */
  problem?: unknown;
  /** Notified of every change. */
  readonly changed = new Notifier();
  /** What has been fetched since `follow` was last called. */
  #fetched = new Set<'sessions' | 'inbox'>();
  #everLoaded = false;
  readonly #stale = new Set<string>();
  readonly #staled = new Notifier();
  readonly #relist = new Notifier();
  /** The listing in progress must not overwrite these. */
  readonly #updatedSinceListing = new Set<string>();

  constructor(private readonly client: Client) {}

  get fresh(): boolean {
    return this.#fetched.size === 2;
  }

  get loaded(): boolean {
    return (this.#everLoaded ||= this.fresh);
  }

  /** Resolves once the list is current, or is known to be out of reach. */
  async whenFresh(signal: AbortSignal): Promise<void> {
    while (!this.fresh && !(this.loaded && this.outage) && !signal.aborted)
      await this.changed.wait(Infinity, signal);
  }

  /** Runs until the signal aborts. Rejects if the token is not valid, or may not list sessions. */
  async follow(signal: AbortSignal): Promise<void> {
    this.#fetched = new Set();
    const jobs = [
      this.#list,
      this.#getStale,
      this.#followEvents,
      this.#followInbox,
      this.#getNodes,
    ];
    const repeat = async (job: (signal: AbortSignal) => Promise<void>): Promise<void> => {
      while (!signal.aborted) {
        try {
          await job.call(this, signal);
        } catch (error) {
          if (signal.aborted) return;
          if (['unauthenticated', 'forbidden'].includes(codeOf(error) ?? '')) throw error;
          // Without events or the inbox, listings still keep the sessions current.
          if (job === this.#list) this.problem = error;
          if (job === this.#followInbox) this.#fetched.add('inbox');
          this.changed.notify();
          await sleep(NODES_MS, signal);
        }
      }
    };
    await Promise.all(jobs.map(repeat));
  }

  invalidate(sessionId: string): void {
    this.#stale.add(sessionId);
    this.#staled.notify();
  }

  /** Stores facts that a call has just returned. */
  note(facts: SessionFacts): void {
    this.#updatedSinceListing.add(facts.sessionId);
    this.#put(facts);
    this.changed.notify();
  }

  forget(sessionId: string): void {
    this.#updatedSinceListing.add(sessionId);
    this.sessions.delete(sessionId);
    this.changed.notify();
  }

  itemsOf(sessionId: string): InboxItem[] {
    return this.items.filter(({ session }) => session?.sessionId === sessionId);
  }

  #put(facts: SessionFacts): void {
    const known = this.sessions.get(facts.sessionId);
    if (known && known.lastSeq > facts.lastSeq && known.reachable === facts.reachable) return;
    if (facts.archived) this.sessions.delete(facts.sessionId);
    else this.sessions.set(facts.sessionId, facts);
  }

  async #list(signal: AbortSignal): Promise<void> {
    const requests = this.#relist.count;
    this.#updatedSinceListing.clear();
    const listed = new Map<string, SessionFacts>();
    const load = async (filter: Params<'session.list'>, limit: number): Promise<boolean> => {
      for await (const facts of this.client.list({ ...filter, limit: PAGE_SIZE }, { signal })) {
        if (limit-- === 0) return true;
        listed.set(facts.sessionId, facts);
      }
      return false;
    };
    // In this order, a session that ends between the two listings is in at least one.
    const tooManyRunning = await load({ lifecycle: ['created', 'running'] }, MAX_RUNNING);
    const tooManyFinished = await load({ lifecycle: ['exited', 'lost', 'closed'] }, MAX_FINISHED);
    const needed = new Set(this.items.map(({ session }) => session?.sessionId));
    for (const sessionId of new Set([...this.sessions.keys(), ...listed.keys()])) {
      if (this.#updatedSinceListing.has(sessionId)) continue;
      const facts = listed.get(sessionId);
      if (facts) this.#put(facts);
      else if (!needed.has(sessionId)) this.sessions.delete(sessionId);
    }
    [this.truncated, this.problem] = [tooManyRunning || tooManyFinished, undefined];
    this.#fetched.add('sessions');
    this.changed.notify();
    await sleep(REFRESH_MS + listed.size / 2, signal);
    if (this.#relist.count === requests)
      await this.#relist.wait(Math.max(RELIST_MS, listed.size * RELIST_MS_PER_SESSION), signal);
  }

  async #getStale(signal: AbortSignal): Promise<void> {
    if (this.#stale.size === 0) await this.#staled.wait(Infinity, signal);
    const stale = [...this.#stale];
    this.#stale.clear();
    const get = async (sessionId: string): Promise<void> => {
      try {
        // A session on a restarting node must not delay the others.
        const options = { signal: AbortSignal.timeout(FETCH_MS) };
        this.note((await this.client.call('session.get', { sessionId }, options)).session);
      } catch (error) {
        if (codeOf(error) === 'session_not_found') this.forget(sessionId);
        else this.#relist.notify();
      }
    };
    if (stale.length > MAX_SINGLE_FETCHES) this.#relist.notify();
    else await Promise.all(stale.map(get));
    await sleep(REFRESH_MS, signal);
  }

  async #followEvents(signal: AbortSignal): Promise<void> {
    const { position } = await this.client.call('session.feed', { position: 'now' }, { signal });
    // The first listing began before this position.
    this.#relist.notify();
    const params = { position, types: REFRESH_EVENTS, limit: 1000 };
    for await (const { events, gap } of this.client.feed(params, { signal })) {
      if (gap) this.#relist.notify();
      for (const { sessionId } of events) this.invalidate(sessionId);
    }
  }

  async #followInbox(signal: AbortSignal): Promise<void> {
    for await (const { items, total } of this.client.inbox({ limit: 1000 }, { signal })) {
      const ids = (list: InboxItem[]): Set<string> => new Set(list.map(({ itemId }) => itemId));
      const [before, after] = [ids(this.items), ids(items)];
      // A wait for input ends with no event, and so does a result that was seen.
      for (const { itemId, session } of [...this.items, ...items])
        if (session && before.has(itemId) !== after.has(itemId)) this.invalidate(session.sessionId);
      [this.items, this.needCount] = [items, total];
      this.#fetched.add('inbox');
      this.changed.notify();
    }
  }

  async #getNodes(signal: AbortSignal): Promise<void> {
    const late = setTimeout(() => {
      this.outage = true;
      this.changed.notify();
    }, OUTAGE_MS);
    const { nodes } = await this.client
      .call('node.list', {}, { signal })
      .finally(() => clearTimeout(late));
    const statesOf = (list: NodeFacts[]): string =>
      list.map(({ state, silent }) => `${state} ${silent}`).join();
    if (this.outage || (this.nodes.length > 0 && statesOf(nodes) !== statesOf(this.nodes)))
      this.#relist.notify();
    [this.nodes, this.outage] = [nodes, false];
    this.changed.notify();
    await sleep(NODES_MS, signal);
  }
}
