// What a session's journal holds besides events and receipts. These names are a stored format.
import type { SessionContext } from '../../machines/session.js';
import type { Lease, MonitorEvent, Range, Stream } from '../protocol/session.js';
import { coreState, type CoreState } from '../session/core-state.js';
import type { SessionStore } from '../session/session-store.js';
import type { JournalEntry, Journal } from '../store/journal.js';
import type { Size } from '../store/timing-file.js';
import type { ProcessIdentity } from '../system/process-identity.js';
import type { ScanCheckpoint } from '../vt/parser/output-scanner.js';
import { NOTHING_TYPED, type TypedInput } from './shell/typed-input.js';
import type { MonitorRecord } from './monitors/monitor-record.js';
import type { CommandRecord } from './shell/command-history.js';

export interface LastWrite {
  cursor: number;
  at: number;
  /** The bytes typed since the last line's end. */
  lineBytes: number;
  /** It ended a line whose echo is expected. */
  echoed?: boolean;
}

export interface Question {
  line: string;
  at: number;
  /** Where the output ended then. */
  cursor?: number;
}

export interface Visitor {
  visitorId: string;
  ttlMs: number;
  size?: Size;
  sshAgent?: string;
  shownIn?: string;
  process?: ProcessIdentity;
}

export interface Visits {
  /** The latest to join is last. */
  visitors: Visitor[];
  /** What is to be put back, if a visitor has changed it. */
  ownSize?: Size;
  ownSshAgent?: string;
}

export interface ShellState {
  /**
   * `starting` and `returning` are before a prompt's mark: the first, or the one after a command.
   * `unhooked` is a process from which no mark is expected, so only the kernel can tell of it.
   */
  phase: 'starting' | 'prompt' | 'running' | 'returning' | 'unhooked';
  /** The marks up to this cursor have had their effect. */
  markedTo: number;
  /** The commands under way: in the session's own shell, and in one inside it. */
  running?: string;
  nested?: string;
  /** Changes when the shell replaces itself with another program. */
  image?: number;
  /** Its pid, as its marks give it. */
  by?: number;
  /** At its last prompt, its line editor had the hooks' keys. */
  keys?: boolean;
  /** The running command has been sent Ctrl-Z, or a stop. */
  suspending?: true;
  stoppedJobs: string[];
  /** How many commands have ended. */
  ended: number;
}

export interface TerminalState extends CoreState {
  /** The last keeper operation that was intended, and the last known to have been answered. */
  lastOp: number;
  answeredOp: number;
  lastWrite: LastWrite;
  /** The keeper's count of discarded input that events have told of. */
  discarded: number;
  scan: ScanCheckpoint;
  /** The one before it, from which a screen that is far behind starts again. */
  scanBefore: ScanCheckpoint;
  shell: ShellState;
  typed: TypedInput;
  /** The question that was announced and still stands, and how many there have been. */
  question: Question | null;
  questions: number;
  lease: Lease | null;
  visits?: Visits | null;
  delivery: { holder?: string; cursor: number; ended: boolean };
  monitors: { added: number; lastEventId: number; gapThrough: number };
  echoes: Range[];
  /** The end of the furthest read. */
  readTo: number;
  /** The output up to here is in JetStream, and perhaps more. */
  outputCopied?: Record<Stream, number> & { epoch: string };
  /** The output's extent once the session has finished, which outlasts its eviction. */
  final?: Record<Stream, number> & { lastOutputAt: number };
}

export type TerminalTables = {
  commands: CommandRecord;
  monitors: MonitorRecord;
  /** Those not acknowledged. */
  monitorEvents: MonitorEvent;
};

export type TerminalStore = SessionStore<TerminalState, TerminalTables>;
export type TerminalJournal = Journal<TerminalState, TerminalTables>;
export type TerminalEntry = JournalEntry<TerminalState, TerminalTables>;

export function initialState(
  context: SessionContext,
  { hooked = false, monitors = 0 } = {},
): TerminalState {
  return {
    ...coreState(context),
    lastOp: 0,
    answeredOp: 0,
    lastWrite: { cursor: 0, at: 0, lineBytes: 0 },
    discarded: 0,
    scan: { cursor: 0, modes: [] },
    scanBefore: { cursor: 0, modes: [] },
    shell: { phase: hooked ? 'starting' : 'unhooked', markedTo: 0, stoppedJobs: [], ended: 0 },
    typed: NOTHING_TYPED,
    question: null,
    questions: 0,
    lease: null,
    delivery: { cursor: 0, ended: false },
    monitors: { added: monitors, lastEventId: 0, gapThrough: 0 },
    echoes: [],
    readTo: 0,
  };
}
