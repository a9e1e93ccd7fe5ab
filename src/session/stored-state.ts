// What a session's journal holds besides events and receipts. These names are a stored format.
import type { StateValue } from 'xstate';
import type { SessionContext } from '../../machines/session.js';
import type { Range, Stream } from '../protocol/session.js';
import type { ScanCheckpoint } from '../terminal/mode-scanner.js';

export interface ChartState {
  value: StateValue;
  context: SessionContext;
}

export interface LastWrite {
  cursor: number;
  at: number;
  /** The bytes typed since the last line's end. */
  lineBytes: number;
  /** It ended a line whose echo is expected. */
  echoed?: boolean;
}

export interface StoredState {
  chart: ChartState;
  /** The last keeper operation that was intended, and the last known to have been answered. */
  lastOp: number;
  answeredOp: number;
  lastWrite: LastWrite;
  /** The keeper's count of discarded input that events have told of. */
  discarded: number;
  scan: ScanCheckpoint;
  echoes: Range[];
  /** The end of the furthest read. */
  readTo: number;
  /** How far JetStream's copies have come, and in which of its epochs. */
  copied: { epoch: string; seq: number; archived: boolean };
  /** The output's extent once the session has finished, which outlasts its eviction. */
  final?: Record<Stream, number> & { lastOutputAt: number };
}

export function initialState(context: SessionContext): StoredState {
  return {
    chart: { value: { lifecycle: 'created', teardown: 'idle' }, context },
    lastOp: 0,
    answeredOp: 0,
    lastWrite: { cursor: 0, at: 0, lineBytes: 0 },
    discarded: 0,
    scan: { cursor: 0, modes: [] },
    echoes: [],
    readTo: 0,
    copied: { epoch: '', seq: 0, archived: false },
  };
}
