// The sessions of one shard. An unfinished session is always loaded in memory. A finished one is
// loaded on demand, and unloaded when it has not been used for a few seconds.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { sessionNotFound } from '../../protocol/errors.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { SessionFacts } from '../../protocol/session.js';
import type { ReplicatedEpochs } from '../../session/replication/event-replicator.js';
import type { Session } from '../../session/session.js';
import type { Layout, SessionKey } from '../../store/layout.js';
import type { IndexEntry } from '../index/index-entry.js';
import { readSummary, removeSummary, writeSummary } from './summary.js';

/** A finished session is unloaded after one to two of these intervals without a call. */
const SWEEP_INTERVAL_MS = 2000;

/** Each unload writes a summary, so after this many the sweep yields to the event loop. */
const UNLOADS_PER_TICK = 32;

export interface Resident extends SessionKey {
  /** Absent while the session is unloaded. */
  session?: Session;
  /** Valid only while the session is unloaded. */
  replicatedEpochs?: ReplicatedEpochs;
}

interface ResidentSessionsDeps {
  nodeId: string;
  layout: Pick<Layout, 'session'>;
  /** Reads a session from disk. Returns `undefined` if there is nothing to load. */
  load(key: SessionKey): Session | undefined;
}

export class ResidentSessions {
  /** By session id. */
  readonly all = new Map<string, Resident>();
  readonly loaded = new Set<Session>();
  /** For each loaded, finished session: whether it was used since the last sweep. */
  readonly #recentlyUsed = new Map<Resident, boolean>();
  /** The inbox items of the unloaded sessions that have any, by owner and then by session id. */
  readonly #unloadedInbox = new Map<string, Map<string, InboxItem[]>>();
  #sweepTimer?: NodeJS.Timeout;

  constructor(private readonly deps: ResidentSessionsDeps) {}

  add({ sessionId, owner }: SessionKey, session: Session): void {
    this.all.set(sessionId, { sessionId, owner, session });
    this.loaded.add(session);
  }

  /**
   * Adds a session that is on disk, without loading it. Returns its index entry if it has a
   * summary.
   */
  addStored(key: SessionKey): IndexEntry | undefined {
    const { layout, nodeId } = this.deps;
    const { entry, replicatedEpochs, inbox } = readSummary(layout.session(key), nodeId) ?? {};
    this.all.set(key.sessionId, { ...key, replicatedEpochs });
    this.#setUnloadedInbox(key, inbox);
    return entry;
  }

  remove(sessionId: string): void {
    const resident = this.all.get(sessionId);
    if (resident) this.#recentlyUsed.delete(resident);
    if (resident) this.#setUnloadedInbox(resident);
    if (resident?.session) this.loaded.delete(resident.session);
    this.all.delete(sessionId);
  }

  /** Uses the summary if possible, and otherwise loads the session. */
  facts(sessionId: string): SessionFacts | undefined {
    const { layout, nodeId } = this.deps;
    const resident = this.all.get(sessionId);
    const summary = resident && !resident.session && readSummary(layout.session(resident), nodeId);
    if (summary && summary.facts) return summary.facts;
    const session = this.find(sessionId);
    return session && !session.store.chart.erased ? session.facts() : undefined;
  }

  /** Reads no file, and spends nothing on an unloaded session that has no items. */
  inboxItems(owner: string): InboxItem[] {
    const unloaded = [...(this.#unloadedInbox.get(owner)?.values() ?? [])];
    const loaded = [...this.loaded].flatMap((session) =>
      session.store.owner === owner ? session.inboxItems() : [],
    );
    return [...loaded, ...unloaded.flat()];
  }

  /** Returns the session only if it is already loaded. */
  peek(sessionId: string): Session | undefined {
    return this.all.get(sessionId)?.session;
  }

  /** Loads the session if necessary. */
  find(sessionId: string): Session | undefined {
    const resident = this.all.get(sessionId);
    if (!resident) return undefined;
    if (!resident.session) this.#load(resident);
    this.markUsed(sessionId);
    return resident.session;
  }

  get(sessionId: string): Session {
    const session = this.find(sessionId);
    if (session) return session;
    throw sessionNotFound(sessionId);
  }

  /** Starts or extends the countdown to unloading a finished session. */
  markUsed(sessionId: string): void {
    const resident = this.all.get(sessionId);
    if (!resident?.session?.store.finished) return;
    this.#recentlyUsed.set(resident, true);
    this.#sweepTimer ??= setTimeout(() => this.#sweep(), SWEEP_INTERVAL_MS);
  }

  unloadIfIdle(sessionId: string): void {
    const resident = this.all.get(sessionId);
    if (!resident?.session) return;
    const { session } = resident;
    const { store } = session;
    if (!store.finished || !session.idle) return;
    // Without a readable journal, the session could not be loaded again.
    if (!store.healthy || store.chart.erased || store.deleted) return;
    const inbox = session.inboxItems();
    writeSummary(session, this.deps.nodeId, inbox);
    this.#setUnloadedInbox(resident, inbox);
    this.loaded.delete(session);
    resident.replicatedEpochs = session.replicatedEpochs;
    resident.session = undefined;
    this.#recentlyUsed.delete(resident);
  }

  #setUnloadedInbox({ owner, sessionId }: SessionKey, items: InboxItem[] = []): void {
    const bySession = this.#unloadedInbox.get(owner) ?? new Map<string, InboxItem[]>();
    if (items.length > 0) bySession.set(sessionId, items);
    else bySession.delete(sessionId);
    if (bySession.size > 0) this.#unloadedInbox.set(owner, bySession);
    else this.#unloadedInbox.delete(owner);
  }

  #load(resident: Resident): void {
    removeSummary(this.deps.layout.session(resident));
    resident.session = this.deps.load(resident);
    this.#setUnloadedInbox(resident);
    if (!resident.session) return void this.all.delete(resident.sessionId);
    this.loaded.add(resident.session);
    resident.session.resume();
  }

  async #sweep(): Promise<void> {
    for (const [index, resident] of [...this.#recentlyUsed.keys()].entries()) {
      if (index % UNLOADS_PER_TICK === UNLOADS_PER_TICK - 1) await yieldToEventLoop();
      const used = this.#recentlyUsed.get(resident);
      if (used) this.#recentlyUsed.set(resident, false);
      else if (used === false) this.unloadIfIdle(resident.sessionId);
    }
    this.#sweepTimer =
      this.#recentlyUsed.size > 0 ? setTimeout(() => this.#sweep(), SWEEP_INTERVAL_MS) : undefined;
  }
}
