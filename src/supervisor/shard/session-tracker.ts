// Follows a shard's sessions from recovery to erasure, and keeps the things that depend on their
// state up to date: the main thread's index, the sessions' NATS subscriptions, and the links
// between tasks.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { HoldfastError } from '../../protocol/errors.js';
import type { SessionServices } from '../../session/session-services.js';
import type { Session } from '../../session/session.js';
import type { SessionKey } from '../../store/layout.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import type { IndexEntry } from '../index/index-entry.js';
import { indexEntryOf } from './describe-session.js';
import { eraseSession } from './erase-session.js';
import type { PortCalls } from './port-calls.js';
import type { ResidentSessions } from './resident-sessions.js';
import type { MainThreadProcedures } from './shard-contract.js';
import type { ShardFamily } from './shard-family.js';
import type { ShardRequests } from './shard-requests.js';

/** After loading this many sessions, recovery yields to the event loop. */
const LOADS_PER_TICK = 32;

/**
 * Recovery waits no longer than this for a slow keeper, so that it does not delay the other
 * sessions.
 */
const ATTACH_WAIT_MS = 2000;

interface SessionTrackerDeps extends Pick<SessionServices, 'layout' | 'disk' | 'log'> {
  sessions: Pick<ResidentSessions, 'addStored' | 'find' | 'markUsed' | 'unloadIfIdle' | 'remove'>;
  requests: Pick<ShardRequests, 'subscribe' | 'unsubscribe'>;
  family: Pick<ShardFamily, 'onSessionChanged' | 'onSessionErased'>;
  main: PortCalls<MainThreadProcedures>;
  toError(error: unknown): HoldfastError;
}

export class SessionTracker {
  readonly #erasing = new WeakMap<Session, Promise<void>>();
  /** Collects the index entries during recovery. Absent once the shard is ready. */
  #recovered? = new Map<string, IndexEntry>();

  constructor(private readonly deps: SessionTrackerDeps) {}

  /**
   * Loads the stored sessions that have no summary, and waits for them to attach to their keepers.
   */
  async recover(keys: SessionKey[]): Promise<void> {
    const { sessions, family } = this.deps;
    const pending: Promise<void>[] = [];
    for (const [index, key] of keys.entries()) {
      if (index % LOADS_PER_TICK === 0) await yieldToEventLoop();
      const entry = sessions.addStored(key);
      if (entry) {
        this.#recovered?.set(key.sessionId, entry);
        family.onSessionChanged(entry);
        continue;
      }
      const session = sessions.find(key.sessionId);
      if (session?.store.chart.erased) pending.push(this.erase(session));
      else if (session instanceof TerminalSession && !session.store.finished)
        pending.push(session.link.whenSettled(ATTACH_WAIT_MS));
      // A rejection before the `allSettled` below would be unhandled, and end the thread.
      pending.at(-1)?.catch(() => {});
      sessions.unloadIfIdle(key.sessionId);
    }
    await Promise.allSettled(pending);
  }

  /**
   * Sends all index entries to the main thread. From then on, each change is sent as it happens.
   */
  reportReady(): void {
    this.deps.main.tell('ready', [...(this.#recovered?.values() ?? [])]);
    this.#recovered = undefined;
  }

  onSessionChanged(session: Session): void {
    const { sessions, requests, family, main } = this.deps;
    const { id, owner, finished, chart } = session.store;
    if (finished) {
      requests.unsubscribe(id);
      sessions.markUsed(id);
    } else if (requests.subscribe(owner, id)) {
      // Lets followers notice any output that they missed while the shard was down.
      if (this.#recovered && session instanceof TerminalSession) session.output.publishOffsets();
    }
    // `erase` logs its own failure.
    if (chart.erased) return void this.erase(session).catch(() => {});
    const entry = indexEntryOf(session);
    family.onSessionChanged(entry);
    if (this.#recovered) this.#recovered.set(id, entry);
    else main.tell('changed', entry);
  }

  /** Concurrent calls share one attempt. After a failure, the next call tries again. */
  erase(session: Session): Promise<void> {
    const { sessions, family, main, toError } = this.deps;
    const { id, description } = session.store;
    const erasing =
      this.#erasing.get(session) ??
      eraseSession(session, this.deps).then(
        (tombstone) => {
          family.onSessionErased(id, description.parentId);
          this.#recovered?.delete(id);
          // Until the main thread has the tombstone, it may still route a repeated delete here.
          return main.ask('erased', id, tombstone).finally(() => sessions.remove(id));
        },
        (error: unknown) => {
          this.#erasing.delete(session);
          throw toError(error);
        },
      );
    this.#erasing.set(session, erasing);
    return erasing;
  }
}
