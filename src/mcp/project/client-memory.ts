// What the MCP server remembers about one client between calls. It is safe to lose in a restart.
import type { Inheritance } from '../../protocol/own-tools.js';
import type { SessionFacts } from '../../protocol/session.js';
import { ExecQueues } from './exec-queues.js';

const MAX_SESSIONS = 1024;
const MAX_NOTES = 16;

/** What has been reported to the client about one session. */
export interface ReportedState {
  /** The end of the output reported so far. */
  cursor: number;
  /** The same for stderr, in a session with pipes. */
  stderrCursor?: number;
  /** A command that was reported as running, and whose end has not been reported yet. */
  commandId?: string;
  /** When `exec` first returned with that command still running. */
  leftRunningAt?: number;
  /** The client cancelled an `exec`, so a command with an unknown id has an unreported end. */
  cancelled?: boolean;
  /** The client knows that the program waits for input. A program may wait without printing. */
  awaitsInput?: boolean;
  /** The last result showed a full-screen program. */
  fullScreen?: boolean;
  /** For an agent: the turn whose reply `cursor` points into, and the actions that were pending. */
  turnId?: string;
  actionIds?: string[];
  /** For an agent: the last event reported. */
  seq?: number;
}

/** Returns a function that restores `reported` to `before`, unless another call has advanced it. */
export function createUndo(reported: ReportedState, before: ReportedState): () => void {
  const { cursor } = reported;
  return () => {
    if (reported.cursor === cursor)
      Object.assign(reported, { commandId: undefined, awaitsInput: undefined }, before);
  };
}

function dropOldest(entries: Map<string, unknown> | Set<string>, maxSize: number): void {
  for (const oldest of entries.keys()) {
    if (entries.size <= maxSize) return;
    entries.delete(oldest);
  }
}

export class ClientMemory {
  readonly createdAt = Date.now();
  readonly execQueues = new ExecQueues();
  /** The full name of the client's own shell, once known. */
  shellName?: string;
  /** The project's sessions that were running at the client's last call. */
  readonly running = new Set<string>();
  /**
   * The environment of the last shell that ended, for its replacement. The supervisor keeps it only
   * briefly.
   */
  lastEnvironment?: { sessionId: string; environment: Inheritance };
  readonly #reported = new Map<string, ReportedState>();
  readonly #reportedEnds = new Set<string>();
  readonly #notes: string[] = [];

  /** Returns the session's mutable record. A new record starts at the session's furthest read. */
  reported(facts: SessionFacts): ReportedState {
    const { sessionId } = facts;
    const reported = this.#reported.get(sessionId) ?? {
      cursor: facts.kind === 'agent' ? 0 : (facts.unread?.start ?? facts.cursor),
    };
    this.#reported.delete(sessionId);
    this.#reported.set(sessionId, reported);
    dropOldest(this.#reported, MAX_SESSIONS);
    return reported;
  }

  /** Records that a session's end is being reported. Returns false if it was reported before. */
  markEndReported(sessionId: string): boolean {
    const isNew = !this.#reportedEnds.has(sessionId);
    this.#reportedEnds.add(sessionId);
    this.running.delete(sessionId);
    dropOldest(this.#reportedEnds, MAX_SESSIONS);
    return isNew;
  }

  /** Saves a note for the next result, since a cancelled call has no result of its own. */
  deferNote(note: string): void {
    if (this.#notes.push(note) > MAX_NOTES) this.#notes.shift();
  }

  takeNotes(): string[] {
    return this.#notes.splice(0);
  }
}
