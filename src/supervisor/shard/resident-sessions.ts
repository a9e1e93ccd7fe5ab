// A shard's sessions. Unfinished ones are always loaded; a finished one only while it is in use.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { AGENT_KIND } from '../../agent/open-agent.js';
import { sessionNotFound } from '../../protocol/errors.js';
import type { SessionFacts } from '../../protocol/session.js';
import { loadSession } from '../../session/load-session.js';
import { TERMINAL_KIND } from '../../terminal/open-terminal.js';
import type { SessionHost } from '../../session/session.js';
import type { ReplicatedEpochs } from '../../session/replication/event-replicator.js';
import type { Session } from '../../session/session.js';
import type { SessionKey } from '../../store/layout.js';
import type { IndexEntry } from './shard-contract.js';
import { readSummary, removeSummary, writeSummary } from './summary.js';

/** A finished session is unloaded after one to two of these without a call. */
const UNLOAD_MS = 2000;

/** Each writes a summary. After so many the thread's other work gets a turn. */
const UNLOADS_PER_TURN = 32;

export interface Resident extends SessionKey {
  session?: Session;
  /** While it is unloaded. */
  copiedIn?: ReplicatedEpochs;
}

export class ResidentSessions {
  readonly all = new Map<string, Resident>();
  readonly loaded = new Set<Session>();
  /** The finished ones that are loaded, and whether each was used since the last look. */
  readonly #lingering = new Map<Resident, boolean>();
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly host: SessionHost,
    private readonly setAside: string[],
  ) {}

  add({ sessionId, owner }: SessionKey, session: Session): void {
    this.all.set(sessionId, { sessionId, owner, session });
    this.loaded.add(session);
  }

  /** Gives its entry, if that is known without loading it. */
  addStored(key: SessionKey): IndexEntry | undefined {
    const { entry, copiedIn } = readSummary(this.host.layout.session(key), this.host.nodeId) ?? {};
    this.all.set(key.sessionId, { ...key, copiedIn });
    return entry;
  }

  remove(sessionId: string): void {
    const resident = this.all.get(sessionId);
    if (resident) this.#lingering.delete(resident);
    if (resident?.session) this.loaded.delete(resident.session);
    this.all.delete(sessionId);
  }

  facts(sessionId: string): SessionFacts | undefined {
    const { layout, nodeId } = this.host;
    const resident = this.all.get(sessionId);
    const summary = resident && !resident.session && readSummary(layout.session(resident), nodeId);
    if (summary && summary.facts) return summary.facts;
    const session = this.find(sessionId);
    return session && !session.chart.erased ? session.facts() : undefined;
  }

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

  markUsed(sessionId: string): void {
    const resident = this.all.get(sessionId);
    if (!resident?.session?.finished) return;
    this.#lingering.set(resident, true);
    this.#timer ??= setTimeout(() => this.#unloadIdle(), UNLOAD_MS);
  }

  unloadIfIdle(sessionId: string): void {
    const resident = this.all.get(sessionId);
    const session = resident?.session;
    // One without a journal has nothing to be loaded from again.
    if (!session?.finished || !session.idle || !session.healthy || !resident) return;
    if (session.chart.erased || session.deleted) return;
    writeSummary(session);
    this.loaded.delete(session);
    resident.copiedIn = session.replicatedEpochs;
    resident.session = undefined;
    this.#lingering.delete(resident);
  }

  #load(resident: Resident): void {
    const { sessionId } = resident;
    const setAside = this.setAside.includes(sessionId);
    removeSummary(this.host.layout.session(resident));
    resident.session = this.host.runAs(sessionId, () =>
      loadSession(this.host, resident, {
        kinds: { terminal: TERMINAL_KIND, agent: AGENT_KIND },
        quarantined: setAside,
      }),
    );
    if (!resident.session) return void this.all.delete(sessionId);
    this.loaded.add(resident.session);
    resident.session.resume();
  }

  async #unloadIdle(): Promise<void> {
    for (const [index, resident] of [...this.#lingering.keys()].entries()) {
      if (index % UNLOADS_PER_TURN === UNLOADS_PER_TURN - 1) await yieldTurn();
      const used = this.#lingering.get(resident);
      if (used) this.#lingering.set(resident, false);
      else if (used === false) this.unloadIfIdle(resident.sessionId);
    }
    this.#timer =
      this.#lingering.size > 0 ? setTimeout(() => this.#unloadIdle(), UNLOAD_MS) : undefined;
  }
}
