// The timing of a session's output, for `since` and `timestamps` in `terminal.read`.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import type { Range, Stream } from '../../protocol/session.js';
import { findTime, timesIn, type TimeMark } from '../../store/timing-search.js';
import { toDate } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import type { SessionOutput } from './session-output.js';

/** How long a read waits for a keeper that has stalled. */
const FLUSH_TIMEOUT_MS = 500;

/** `since` looks this far back for the start of the line that was in progress. */
const LINE_LOOK_BEHIND_BYTES = 64 << 10;

const LF = 0x0a;

interface Deps {
  readonly store: { readonly directory: string };
  readonly output: Pick<SessionOutput, 'logs'>;
  readonly keeper: Pick<KeeperLink, 'attached' | 'request'>;
}

export interface OutputTimes {
  timesIn(stream: Stream, range: Range): TimeMark[];
  /** Where the lines printed from `time` on start, or `cursor` if that is later. */
  cursorAt(stream: Stream, time: number, cursor: number): number;
}

/** The keeper buffers its marks, so this has it store them first. Use the result at once. */
export async function outputTimes({ store, output, keeper }: Deps): Promise<OutputTimes> {
  const { logs } = output;
  const flushedTo = { stdout: logs.stdout.end, stderr: logs.stderr.end };
  // The flush fails if the process has just ended, and then its marks are already stored.
  if (keeper.attached)
    await waitAtMost(
      FLUSH_TIMEOUT_MS,
      keeper.request({ type: 'flush' }).catch(() => {}),
    );
  return {
    timesIn(stream, range) {
      const marks = timesIn(store.directory, stream, range);
      const cursor = flushedTo[stream];
      // Output that has come since the flush may have no mark yet.
      if (range.end > cursor && (marks.at(-1)?.cursor ?? -1) < cursor)
        marks.push({ cursor, at: Math.floor(toDate(logs[stream].lastOutputAt)) });
      return marks;
    },

    cursorAt(stream, time, cursor) {
      const log = logs[stream];
      const { before, since } = findTime(store.directory, stream, time);
      // A keeper that was killed has lost its last marks, and then too much is better than too little.
      const unmarked = toDate(log.lastOutputAt) > time ? before : undefined;
      const found = Math.min(since ?? unmarked ?? Infinity, log.end);
      if (found === log.end) return found;
      // If even the oldest retained output is recent enough, what was evicted is a gap.
      if (before === undefined || found <= cursor) return cursor;
      const from = Math.max(cursor, found - LINE_LOOK_BEHIND_BYTES);
      const { start, data } = log.read(from, found - from);
      const lineEnd = data.subarray(0, Math.max(0, found - start)).lastIndexOf(LF);
      return lineEnd >= 0 ? start + lineEnd + 1 : from === cursor ? cursor : found;
    },
  };
}
