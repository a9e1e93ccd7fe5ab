// Keeps all of the owner's sessions, inbox and nodes current. Events only trigger a
// refetch, so a missed or repeated event does no harm.
import type { Client, Inbox, Params, Result, SessionFacts } from 'holdfast/browser';
import { Observable } from './observable.js';
import { hasCode, messageOf } from './errors.js';
import { every, throttled, sleep } from './timers.js';

const MAX_RUNNING = 10_000;
const MAX_FINISHED = 3000;
const MAX_SEARCH_RESULTS = 1000;
const MAX_INBOX_ITEMS = 1000;

/**
 * Polling covers changes that emit no event: output, archiving, deletion, and a wait for input
 * ending.
 */
const RELIST_MS = 15_000;
const NODES_MS = 3000;
const WAITING_MS = 2000;

/** With more stale sessions than this, one listing is faster than fetching each. */
const MAX_SINGLE_FETCHES = 50;

const REFRESH_EVENTS = [
  ...['created', 'running', 'exited', 'lost', 'closed', 'renamed', 'lease_changed', 'input'],
  ...['command_started', 'command_finished', 'needs_input', 'accepted', 'agent_started'],
  ...['runtime_failed', 'action_updated', 'cancelling', 'cancelled', 'completed', 'failed'],
  ...['runtime_queued', 'runtime_starting', 'agent_state', 'notification'],
];

export type NodeFacts = Result<'node.list'>['nodes'][number];
type Filter = Params<'session.list'>;

interface Listing {
  sessions: ReadonlyMap<string, SessionFacts>;
  loaded: boolean;
  /** There are more sessions than the page holds. */
  truncated: boolean;
  error?: string;
}

export class Overview {
  readonly listing = new Observable<Listing>({
    sessions: new Map(),
    loaded: false,
    truncated: false,
  });
  readonly inbox = new Observable<Inbox | undefined>(undefined);
  readonly nodes = new Observable<NodeFacts[] | undefined>(undefined);
  readonly relist: () => void;
  readonly refreshNodes: () => void;
  readonly #sessions = new Map<string, SessionFacts>();
  readonly #stale = new Set<string>();
  /** Sessions updated since the current listing began. The listing must not overwrite them. */
  readonly #updatedSinceListing = new Set<string>();
  readonly #publish: () => void;
  readonly #refresh: () => void;
  #state: Omit<Listing, 'sessions'> = { loaded: false, truncated: false };
  #searchFilter?: Filter;

  constructor(
    private readonly client: Client,
    private readonly signal: AbortSignal,
    /** Called when the token is no longer valid. */
    readonly onUnauthenticated: (error: unknown) => void,
  ) {
    const job = (work: () => Promise<void>, restMs: number): (() => void) =>
      throttled(() => work().catch((error: unknown) => this.#fail(error)), restMs, signal);
    this.#publish = throttled(
      () => this.listing.set({ ...this.#state, sessions: new Map(this.#sessions) }),
      100,
      signal,
    );
    this.relist = job(() => this.#list(), 500);
    this.#refresh = job(() => this.#getStale(), 100);
    this.refreshNodes = job(() => this.#getNodes(), 100);
  }

  start(): void {
    const { signal } = this;
    const relistIfVisible = (): void => {
      if (!document.hidden) void this.relist();
    };
    every(RELIST_MS, relistIfVisible, signal);
    document.addEventListener('visibilitychange', relistIfVisible, { signal });
    every(NODES_MS, this.refreshNodes, signal);
    every(WAITING_MS, () => this.#refreshWaiting(), signal);
    this.refreshNodes();
    // Listed at once, because the feed needs JetStream and a listing does not.
    this.relist();
    void this.#follow();
    void this.#followInbox();
  }

  /** Also loads the sessions that match `filter`, however old they are. */
  seek(filter: Filter | undefined): void {
    this.#searchFilter = filter;
    if (filter) this.relist();
  }

  /** Stores facts that a call has just returned. */
  note(facts: SessionFacts): void {
    this.#updatedSinceListing.add(facts.sessionId);
    this.#put(facts);
  }

  forget(sessionId: string): void {
    this.#updatedSinceListing.add(sessionId);
    this.#sessions.delete(sessionId);
    this.#publish();
  }

  #put(facts: SessionFacts): void {
    const known = this.#sessions.get(facts.sessionId);
    if (known && known.lastSeq > facts.lastSeq && known.reachable === facts.reachable) return;
    this.#sessions.set(facts.sessionId, facts);
    this.#publish();
  }

  #fail(error: unknown): void {
    if (hasCode(error, 'unauthenticated')) return this.onUnauthenticated(error);
    this.#state = { ...this.#state, error: messageOf(error) };
    this.#publish();
  }

  async #follow(): Promise<void> {
    for (const { client, signal } = this; !signal.aborted; await sleep(NODES_MS, signal)) {
      try {
        const { position } = await client.call('session.feed', { position: 'now' });
        this.relist();
        for await (const { events, gap } of client.feed({
          position,
          types: REFRESH_EVENTS,
          limit: 1000,
        })) {
          if (gap) this.relist();
          for (const { sessionId } of events) this.#stale.add(sessionId);
          this.#refresh();
        }
      } catch (error) {
        this.#fail(error);
      }
    }
  }

  async #followInbox(): Promise<void> {
    for (const { client, signal } = this; !signal.aborted; await sleep(NODES_MS, signal)) {
      try {
        for await (const inbox of client.inbox({ limit: MAX_INBOX_ITEMS }, { signal }))
          this.inbox.set(inbox);
      } catch (error) {
        this.#fail(error);
      }
    }
  }

  async #list(): Promise<void> {
    this.#updatedSinceListing.clear();
    const listed = new Set<string>();
    const load = async (filter: Filter, limit: number): Promise<boolean> => {
      for await (const facts of this.client.list({ ...filter, limit: 500 })) {
        if (limit-- === 0) return true;
        listed.add(facts.sessionId);
        if (!this.#updatedSinceListing.has(facts.sessionId)) this.#put(facts);
      }
      return false;
    };
    // In this order, a session that ends between the two listings appears in at least one.
    const truncations = [
      await load({ lifecycle: ['created', 'running'] }, MAX_RUNNING),
      await load({ lifecycle: ['exited', 'lost', 'closed'] }, MAX_FINISHED),
    ];
    if (this.#searchFilter) truncations.push(await load(this.#searchFilter, MAX_SEARCH_RESULTS));
    for (const sessionId of this.#sessions.keys())
      if (!listed.has(sessionId) && !this.#updatedSinceListing.has(sessionId))
        this.#sessions.delete(sessionId);
    this.#state = { loaded: true, truncated: truncations.includes(true) };
    this.#publish();
  }

  async #getStale(): Promise<void> {
    const stale = [...this.#stale];
    this.#stale.clear();
    if (stale.length > MAX_SINGLE_FETCHES) return this.relist();
    const get = async (sessionId: string): Promise<void> => {
      try {
        // A session on a restarting node must not delay the others. The next listing will include
        // it.
        const signal = AbortSignal.timeout(WAITING_MS);
        this.note((await this.client.call('session.get', { sessionId }, { signal })).session);
      } catch (error) {
        if (hasCode(error, 'session_not_found')) this.forget(sessionId);
        else this.relist();
      }
    };
    await Promise.all(stale.map(get));
  }

  #refreshWaiting(): void {
    const waiting = [...this.#sessions.values()].filter(
      (each) => each.kind === 'terminal' && each.reachable && each.activity.state === 'needs_input',
    );
    for (const { sessionId } of waiting.slice(0, MAX_SINGLE_FETCHES / 2))
      this.#stale.add(sessionId);
    this.#refresh();
  }

  async #getNodes(): Promise<void> {
    const { nodes } = await this.client.call('node.list', {});
    const statesOf = (list: NodeFacts[]): string =>
      list.map(({ state, silent }) => `${state} ${silent}`).join();
    if (statesOf(nodes) !== statesOf(this.nodes.get() ?? nodes)) this.relist();
    this.nodes.set(nodes);
  }
}
