// What a terminal's journal holds besides events and receipts. All these field names are a stored
// format.
import type { SessionContext } from '../../machines/session.js';
import type { ShellPhase } from '../../machines/shell.js';
import type { Lease, MonitorEvent, Range, Stream } from '../protocol/session.js';
import { coreState, type CoreState } from '../session/core-state.js';
import type { SessionStore } from '../session/session-store.js';
import type { Journal, JournalEntry } from '../store/journal.js';
import type { Size } from '../store/timing-file.js';
import type { ProcessIdentity } from '../system/process-identity.js';
import type { ScanCheckpoint } from '../vt/parser/output-scanner.js';
import type { AgentRecord } from './agents/agent-record.js';
import type { MonitorRecord } from './monitors/monitor-record.js';
import type { CommandRecord } from './shell/command-record.js';
import { initialPhase } from './shell/shell-phase.js';
import { NOTHING_TYPED, type TypedInput } from './shell/typed-input.js';

interface LastWrite {
  cursor: number;
  at: number;
  /** How many bytes have been typed since the last line ending. */
  lineBytes: number;
  /** The write completed a line, and the terminal is expected to echo that line. */
  echoed?: boolean;
}

/** A line at which a program waits for input. */
export interface Question {
  line: string;
  at: number;
  /** The end of the output when the question was detected. */
  cursor?: number;
  fullScreen?: true;
  /** A full-screen program has only responded to input, so whoever typed has seen its screen. */
  redraw?: true;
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
  /** In the order in which they joined. */
  visitors: Visitor[];
  /** The terminal's own size and ssh-agent, saved for restoring if a visitor has changed them. */
  ownSize?: Size;
  ownSshAgent?: string;
}

export interface ShellState {
  /** Decided by machines/shell.ts. */
  phase: ShellPhase;
  /** The marks up to this cursor have been applied. */
  markedTo: number;
  /** The ids of the commands in progress: in the session's own shell, and in a shell inside it. */
  running?: string;
  nested?: string;
  /** Identifies the process image, so it changes when the shell execs another program. */
  image?: number;
  /** The shell's pid, as its marks report it. */
  by?: number;
  /** The line editor had the hooks' key bindings at the last prompt. */
  keys?: boolean;
  /** The running command has been sent Ctrl-Z or a stop signal. */
  suspending?: true;
  stoppedJobs: string[];
  /** How many commands have ended. */
  ended: number;
}

export interface TerminalState extends CoreState {
  /** The number of the last keeper operation sent, and of the last known to be acknowledged. */
  lastOp: number;
  answeredOp: number;
  lastWrite: LastWrite;
  /** How many bytes of discarded input have been reported in events. */
  discarded: number;
  /** The output scanner's last checkpoint, from which it resumes after a restart. */
  scan: ScanCheckpoint;
  /** The checkpoint before `scan`. A screen that has fallen far behind restarts from it. */
  scanBefore: ScanCheckpoint;
  shell: ShellState;
  typed: TypedInput;
  /** The unanswered question of the last `needs_input` event, and how many there have been. */
  question: Question | null;
  questions: number;
  /** The agent whose own interface is, or last was, the foreground job. */
  agent?: AgentRecord;
  /** The notifications up to this cursor have been reported or dropped. Absent in older journals. */
  notifiedTo?: number;
  lease: Lease | null;
  visits?: Visits | null;
  delivery: { holder?: string; cursor: number; ended: boolean };
  /** Counters. Unacknowledged monitor events up to `gapThrough` were dropped. */
  monitors: { added: number; lastEventId: number; gapThrough: number };
  /** The ranges of recent output that only echo input. */
  echoes: Range[];
  /** The end of the furthest read. */
  readTo: number;
  /** Replication progress: JetStream has at least the output up to these cursors. */
  outputCopied?: Record<Stream, number> & { epoch: string };
  /** The size of the output once the session has finished. It outlives the output's eviction. */
  final?: Record<Stream, number> & { lastOutputAt: number };
}

export type TerminalTables = {
  commands: CommandRecord;
  monitors: MonitorRecord;
  /** The events that have not been acknowledged. */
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
    shell: { phase: initialPhase({ hooked }), markedTo: 0, stoppedJobs: [], ended: 0 },
    typed: NOTHING_TYPED,
    question: null,
    questions: 0,
    notifiedTo: 0,
    lease: null,
    delivery: { cursor: 0, ended: false },
    /** Counters. Unacknowledged monitor events up to `gapThrough` were dropped. */
    monitors: { added: monitors, lastEventId: 0, gapThrough: 0 },
    echoes: [],
    readTo: 0,
  };
}
