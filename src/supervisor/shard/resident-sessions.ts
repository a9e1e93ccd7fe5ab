// A shard's sessions. Unfinished ones are always loaded; a finished one only while it is in use.
import { AGENT_KIND } from '../../agent/open-agent.js';
import { sessionNotFound } from '../../protocol/errors.js';
import { loadSession } from '../../session/load-session.js';
import { TERMINAL_KIND } from '../../session/open-terminal.js';
import type { SessionHost } from '../../session/session-host.js';
import type { Session } from '../../session/session.js';
import type { SessionKey } from '../../store/layout.js';

/** A finished session is unloaded after one to two of these without a call. */
const UNLOAD_MS = 2000;

export interface Resident extends SessionKey {
  session?: Session;
  /** While unloaded: the epoch in which its copies were complete. */
  copiedIn?: string;
}

export class ResidentSessions {
  readonly all = new Map<string, Resident>();
  /** The finished ones that are loaded, and whether each was used since the last look. */
  readonly #lingering = new Map<Resident, boolean>();
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly host: SessionHost,
    private readonly setAside: string[],
  ) {}

  add(key: SessionKey, session?: Session): void {
    this.all.set(key.sessionId, { sessionId: key.sessionId, owner: key.owner, session });
  }

  remove(sessionId: string): void {
    const resident = this.all.get(sessionId);
    if (resident) this.#lingering.delete(resident);
    this.all.delete(sessionId);
  }

  find(sessionId: string): Session | undefined {
    const resident = this.all.get(sessionId);
    if (!resident) return undefined;
    if (!resident.session) this.#load(resident);
    this.used(sessionId);
    return resident.session;
  }

  get(sessionId: string): Session {
    const session = this.find(sessionId);
    if (session) return session;
    throw sessionNotFound(sessionId);
  }

  used(sessionId: string): void {
    const resident = this.all.get(sessionId);
    if (!resident?.session?.finished) return;
    this.#lingering.set(resident, true);
    this.#timer ??= setTimeout(() => this.#unloadIdle(), UNLOAD_MS);
  }

  unloadIfResting(sessionId: string): void {
    const resident = this.all.get(sessionId);
    const session = resident?.session;
    // One without a journal has nothing to be loaded from again.
    if (!session?.finished || !session.resting || !session.sound || !resident) return;
    resident.copiedIn = session.copier.completeIn;
    resident.session = undefined;
    this.#lingering.delete(resident);
  }

  #load(resident: Resident): void {
    const { sessionId } = resident;
    const setAside = this.setAside.includes(sessionId);
    resident.session = this.host.onBehalfOf(sessionId, () =>
      loadSession(this.host, resident, {
        kinds: { terminal: TERMINAL_KIND, agent: AGENT_KIND },
        setAside,
      }),
    );
    if (resident.session) resident.session.resume();
    else this.all.delete(sessionId);
  }

  #unloadIdle(): void {
    for (const [resident, used] of this.#lingering) {
      if (used) this.#lingering.set(resident, false);
      else this.unloadIfResting(resident.sessionId);
    }
    this.#timer =
      this.#lingering.size > 0 ? setTimeout(() => this.#unloadIdle(), UNLOAD_MS) : undefined;
  }
}
