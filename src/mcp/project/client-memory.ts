// What the server remembers of one client between its calls. None of it has to survive a restart.
import type { Inheritance } from '../../protocol/own-tools.js';
import type { SessionFacts } from '../../protocol/session.js';
import { ExecQueues } from './exec-queues.js';

const SESSIONS_REMEMBERED = 1024;
const NOTES_KEPT = 16;

/** What the client has been told of a session. */
export interface ReportedState {
  /** The output before this. */
  cursor: number;
  /** With pipes, the same for stderr. */
  stderrCursor?: number;
  /** A command that it knows to be under way, and has yet to hear the end of. */
  commandId?: string;
  /** When `exec` first returned with that command still under way. */
  leftRunningAt?: number;
  /** It cancelled an `exec`, and so has yet to hear how a command ended whose id is not known. */
  cancelled?: boolean;
  /** It knows that the program waits for input. A question need not come with any output. */
  asking?: boolean;
  /** It was last shown a full-screen program. */
  fullScreen?: boolean;
  /** Of an agent: the turn whose answer `cursor` is in, and the approvals that were open. */
  turnId?: string;
  actionIds?: string[];
  /** Of an agent: its events up to this one. */
  seq?: number;
}

/** Returns what puts `told` back as it was `before`, unless another call has moved it on meanwhile. */
export function createUndo(told: ReportedState, before: ReportedState): () => void {
  const { cursor } = told;
  return () => {
    if (told.cursor === cursor)
      Object.assign(told, { commandId: undefined, asking: undefined }, before);
  };
}

function dropOldest(kept: Map<string, unknown> | Set<string>, most: number): void {
  for (const oldest of kept.keys()) {
    if (kept.size <= most) return;
    kept.delete(oldest);
  }
}

export class ClientMemory {
  readonly createdAt = Date.now();
  readonly execQueues = new ExecQueues();
  /** The full name of its own shell, once it is known to have one. */
  shellName?: string;
  /** The project's sessions that were running at its last call. */
  readonly running = new Set<string>();
  /** Of the last shell that ended, for its replacement. The supervisor keeps it only for a while. */
  lastEnvironment?: { sessionId: string; environment: Inheritance };
  readonly #told = new Map<string, ReportedState>();
  readonly #knownEnds = new Set<string>();
  readonly #notes: string[] = [];

  /** After a restart of this process, it goes on from the session's furthest read. */
  told(facts: SessionFacts): ReportedState {
    const { sessionId } = facts;
    const told = this.#told.get(sessionId) ?? {
      cursor: facts.kind === 'agent' ? 0 : (facts.unread?.start ?? facts.cursor),
    };
    this.#told.delete(sessionId);
    this.#told.set(sessionId, told);
    dropOldest(this.#told, SESSIONS_REMEMBERED);
    return told;
  }

  /** Notes that the client is being told of a session's end. Returns whether that is news. */
  tellEnd(sessionId: string): boolean {
    const isNews = !this.#knownEnds.has(sessionId);
    this.#knownEnds.add(sessionId);
    this.running.delete(sessionId);
    dropOldest(this.#knownEnds, SESSIONS_REMEMBERED);
    return isNews;
  }

  /** For the next result, since a cancelled call has none. */
  leaveNote(note: string): void {
    if (this.#notes.push(note) > NOTES_KEPT) this.#notes.shift();
  }

  takeNotes(): string[] {
    return this.#notes.splice(0);
  }
}
