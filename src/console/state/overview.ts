// All of the owner's sessions, approvals and nodes, kept current. Events only say what to ask for
// again, so one that is missed or repeated does no harm.
import type { Action, Client, Params, Result, SessionFacts } from 'holdfast/browser';
import { Observable } from './observable.js';
import { hasCode, messageOf } from './errors.js';
import { every, throttled, sleep } from './timers.js';

const MAX_RUNNING = 10_000;
const MAX_FINISHED = 3000;
const MAX_SOUGHT = 1000;

/** Some changes have no event: output, archiving, a deletion, the end of a wait for input. */
const RELIST_MS = 15_000;
const NODES_MS = 3000;
const WAITING_MS = 2000;

/** With more sessions than this to ask about, a listing is quicker. */
const MAX_SINGLY = 50;

const NEWS = [
  ...['created', 'running', 'exited', 'lost', 'closed', 'renamed', 'lease_changed', 'input'],
  ...['command_started', 'command_finished', 'needs_input', 'accepted', 'agent_started'],
  ...['runtime_failed', 'action_updated', 'cancelling', 'cancelled', 'completed', 'failed'],
  ...['runtime_queued', 'runtime_starting'],
];

export type NodeFacts = Result<'node.list'>['nodes'][number];
type Filter = Params<'session.list'>;

interface Listing {
  sessions: ReadonlyMap<string, SessionFacts>;
  loaded: boolean;
  /** There are more than are held. */
  cut: boolean;
  error?: string;
}

export class Overview {
  readonly listing = new Observable<Listing>({ sessions: new Map(), loaded: false, cut: false });
  readonly actions = new Observable<Action[]>([]);
  readonly nodes = new Observable<NodeFacts[] | undefined>(undefined);
  readonly relist: () => void;
  readonly reviewActions: () => void;
  readonly reviewNodes: () => void;
  readonly #sessions = new Map<string, SessionFacts>();
  readonly #stale = new Set<string>();
  /** Those heard of since the listing under way began, which it must not undo. */
  readonly #fresher = new Set<string>();
  readonly #publish: () => void;
  readonly #refresh: () => void;
  #state: Omit<Listing, 'sessions'> = { loaded: false, cut: false };
  #sought?: Filter;

  constructor(
    private readonly client: Client,
    private readonly signal: AbortSignal,
    /** Is told if the token has stopped being valid. */
    readonly onRefused: (error: unknown) => void,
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
    this.reviewActions = job(
      async () => this.actions.set((await client.call('agent.actions', {})).actions),
      50,
    );
    this.reviewNodes = job(() => this.#getNodes(), 100);
  }

  start(): void {
    const { signal } = this;
    const ifSeen = (): void => void (document.hidden || this.relist());
    every(RELIST_MS, ifSeen, signal);
    document.addEventListener('visibilitychange', ifSeen, { signal });
    every(NODES_MS, this.reviewNodes, signal);
    every(WAITING_MS, () => this.#reviewWaiting(), signal);
    this.reviewNodes();
    // The feed needs JetStream, and the list does not.
    this.relist();
    void this.#follow();
  }

  /** Also holds the sessions that fit this, however old they are. */
  seek(filter: Filter | undefined): void {
    this.#sought = filter;
    if (filter) this.relist();
  }

  note(facts: SessionFacts): void {
    this.#fresher.add(facts.sessionId);
    this.#put(facts);
  }

  forget(sessionId: string): void {
    this.#fresher.add(sessionId);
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
    if (hasCode(error, 'unauthenticated')) return this.onRefused(error);
    this.#state = { ...this.#state, error: messageOf(error) };
    this.#publish();
  }

  async #follow(): Promise<void> {
    for (const { client, signal } = this; !signal.aborted; await sleep(NODES_MS, signal)) {
      try {
        const { position } = await client.call('session.feed', { position: 'now' });
        this.relist();
        for await (const { events, gap } of client.feed({ position, types: NEWS, limit: 1000 })) {
          if (gap) this.relist();
          if (events.some(({ type }) => type === 'action_updated')) this.reviewActions();
          for (const { sessionId } of events) this.#stale.add(sessionId);
          this.#refresh();
        }
      } catch (error) {
        this.#fail(error);
      }
    }
  }

  async #list(): Promise<void> {
    this.#fresher.clear();
    this.reviewActions();
    const listed = new Set<string>();
    const take = async (filter: Filter, most: number): Promise<boolean> => {
      for await (const facts of this.client.list({ ...filter, limit: 500 })) {
        if (most-- === 0) return true;
        listed.add(facts.sessionId);
        if (!this.#fresher.has(facts.sessionId)) this.#put(facts);
      }
      return false;
    };
    // In this order, a session that ends meanwhile is in one of the two.
    const cuts = [
      await take({ lifecycle: ['created', 'running'] }, MAX_RUNNING),
      await take({ lifecycle: ['exited', 'lost', 'closed'] }, MAX_FINISHED),
    ];
    if (this.#sought) cuts.push(await take(this.#sought, MAX_SOUGHT));
    for (const sessionId of this.#sessions.keys())
      if (!listed.has(sessionId) && !this.#fresher.has(sessionId)) this.#sessions.delete(sessionId);
    this.#state = { loaded: true, cut: cuts.includes(true) };
    this.#publish();
  }

  async #getStale(): Promise<void> {
    const stale = [...this.#stale];
    this.#stale.clear();
    if (stale.length > MAX_SINGLY) return this.relist();
    const get = async (sessionId: string): Promise<void> => {
      try {
        // One whose node is restarting must not hold up the others. A listing will bring it.
        const signal = AbortSignal.timeout(WAITING_MS);
        this.note((await this.client.call('session.get', { sessionId }, { signal })).session);
      } catch (error) {
        if (hasCode(error, 'session_not_found')) this.forget(sessionId);
        else this.relist();
      }
    };
    await Promise.all(stale.map(get));
  }

  #reviewWaiting(): void {
    const waiting = [...this.#sessions.values()].filter(
      (each) => each.kind === 'terminal' && each.reachable && each.activity.state === 'needs_input',
    );
    for (const { sessionId } of waiting.slice(0, MAX_SINGLY / 2)) this.#stale.add(sessionId);
    this.#refresh();
  }

  async #getNodes(): Promise<void> {
    const { nodes } = await this.client.call('node.list', {});
    const statesOf = (some: NodeFacts[]): string =>
      some.map(({ state, silent }) => `${state} ${silent}`).join();
    if (statesOf(nodes) !== statesOf(this.nodes.get() ?? nodes)) this.relist();
    this.nodes.set(nodes);
  }
}
