// Follows a session's logs as the keeper appends to them. Each chunk is published, passed through the
// scanner and the echo filter, and wakes the waits. No output passes through the session's chart.
import { CHUNK_BYTES } from '../../bus/live-output.js';
import { STREAMS, type Range, type Stream } from '../../protocol/session.js';
import { subjects } from '../../protocol/subjects.js';
import type { SessionServices } from '../../session/session-services.js';
import { startTime } from '../../store/description.js';
import { LogReader } from '../../store/log-reader.js';
import { sizesIn, type Resize } from '../../store/timing-reader.js';
import { EchoFilter } from '../../vt/input/echo-filter.js';
import type { Modes } from '../../vt/parser/modes.js';
import type { ProgramNotification } from '../../vt/parser/notifications.js';
import { OutputScanner, type ScanCheckpoint } from '../../vt/parser/output-scanner.js';
import type { Query } from '../../vt/parser/queries.js';
import type { TerminalState, TerminalStore } from '../stored-state.js';
import type { PageSource } from './output-page.js';

/** The scanner's state is stored this often, so a restart scans at most this much again. */
const CHECKPOINT_BYTES = 1 << 20;

/**
 * If publishing falls further behind than this, it skips to the end. Subscribers read the gap from
 * the log.
 */
const MAX_LAG_BYTES = 4 << 20;

/** A change in the size of the retained output is reported once it exceeds both of these. */
const REPORT_BYTES = 256 << 10;
const REPORT_FRACTION_OF_NODE_LIMIT = 1 / 4096;

/** `catchUp` gives up if the scan makes no progress for this long. */
const STALL_MS = 1000;

const EMPTY = new Uint8Array();

/**
 * Shared, because nothing keeps a chunk, and a buffer for each would burden the collector in a
 * flood.
 */
const chunkBuffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);

interface OutputListener {
  onOutput(): void;
  /** A shell's mark was scanned. If this throws, it is called again with the same mark. */
  onMark(body: string, range: Range): void;
  /** The same for a bell or a notification, which ends at `cursor`. */
  onNotification(notification: ProgramNotification, cursor: number): void;
  /** The program has queried its terminal. `modes` are those in force at `cursor`. */
  onQuery(query: Query, cursor: number, modes: Modes): void;
  /** `keptBytes` has changed enough to matter for the node's limit. */
  onSizeChanged(): void;
}

export class SessionOutput {
  readonly logs: Record<Stream, LogReader>;
  readonly echoes: EchoFilter;
  /** Absent with pipes, and in a session that was loaded finished or unhealthy. */
  scanner?: OutputScanner;
  /** The output up to this cursor was already on the disk when the session was loaded. */
  recoveredTo = 0;
  /** Until this time, a reader's backpressure keeps the program paused. */
  pausedUntil = 0;
  /** The cursor at the last resize, once the keeper has reported it. */
  resizedAt = Infinity;
  readonly #subject: string;
  readonly #published = { stdout: 0, stderr: 0 };
  /** Marks and notifications that are scanned but not yet applied, since the journal can fail. */
  readonly #unapplied: (() => void)[] = [];
  #failing = false;
  #reportedBytes = 0;
  #scheduled = false;

  constructor(
    private readonly store: TerminalStore,
    private readonly services: Pick<SessionServices, 'live' | 'settings'>,
    private readonly listener: OutputListener,
  ) {
    const { directory, description, state } = store;
    const log = (stream: Stream): LogReader =>
      new LogReader(directory, stream, description.keepBytes);
    this.logs = { stdout: log('stdout'), stderr: log('stderr') };
    this.echoes = new EchoFilter(state.echoes);
    this.#subject = subjects.output(store.owner, store.id);
    if (description.pty && store.healthy && !store.finished) {
      this.scanner = this.#createScanner(state.scan);
    }
  }

  /**
   * How far stdout has been scanned. Waits search no further, because echoes beyond it are not yet
   * known.
   */
  get scanned(): number {
    return this.scanner?.cursor ?? this.logs.stdout.end;
  }

  /** Some stored output has not been scanned yet, and the scan is making progress. */
  get behind(): boolean {
    return this.scanned < this.logs.stdout.end && !this.#failing;
  }

  /** Reading some output or applying a mark has failed, and is being retried. */
  get failing(): boolean {
    return this.#failing;
  }

  get busy(): boolean {
    return this.#scheduled;
  }

  /** The size of the output that has not been evicted. */
  get keptBytes(): number {
    return STREAMS.reduce(
      (sum, stream) => sum + this.logs[stream].end - this.logs[stream].retainedFrom,
      0,
    );
  }

  get lastOutputAt(): number {
    const { stdout, stderr } = this.logs;
    return (
      this.store.state.final?.lastOutputAt ?? Math.max(stdout.lastOutputAt, stderr.lastOutputAt)
    );
  }

  /** The time of the last input or output, or else of the start. By the steady clock. */
  get lastActive(): number {
    const { description, state } = this.store;
    return Math.max(startTime(description), state.lastWrite.at, this.lastOutputAt);
  }

  /** A stream, with everything needed to render it as text. */
  source(stream: Stream): PageSource {
    const { chart, description, finished, directory } = this.store;
    const log = this.logs[stream];
    const sizes = (range: Range): Resize[] => {
      const { rows, cols } = chart.context;
      if (range.start < this.resizedAt) return sizesIn(directory, range, { rows, cols });
      return [{ cursor: 0, rows, cols }];
    };
    const { recentFrom } = log;
    return { log, finished, recentFrom, sizesIn: description.pty ? sizes : undefined };
  }

  /** Resolves once all the output so far has been scanned. */
  async catchUp(): Promise<void> {
    const { end } = this.logs.stdout;
    // Check again after each change, and give up if the scan stalls.
    while (this.behind && this.scanned < end && (await this.store.changed.wait(STALL_MS)));
  }

  /**
   * Loads the output that is on the disk, and resumes the scan. None of that output is published
   * again.
   */
  recover(): void {
    const { final, lastWrite, echoes } = this.store.state;
    this.#refreshLogs(final);
    for (const stream of STREAMS) this.#published[stream] = this.logs[stream].end;
    this.recoveredTo = this.logs.stdout.end;
    if (!this.scanner) return;
    // Typed text is never stored, so the filter can only be told that some line will be echoed.
    const echoSeen = (echoes.at(-1)?.end ?? 0) > lastWrite.cursor;
    if (lastWrite.echoed && !echoSeen) this.echoes.expectUnknownLine(lastWrite.cursor);
    this.#schedule();
  }

  onLogGrew(stream: Stream, end: number): void {
    if (end <= this.logs[stream].end) return;
    this.logs[stream].advanceTo(end);
    this.#advance();
    this.listener.onOutput();
  }

  /** Picks up the last output of a process that has ended. `knownEnds` come from its exit record. */
  finalExtent(knownEnds?: Record<Stream, number>): NonNullable<TerminalState['final']> {
    this.#refreshLogs(knownEnds);
    this.#advance();
    const { stdout, stderr } = this.logs;
    return { stdout: stdout.end, stderr: stderr.end, lastOutputAt: this.lastOutputAt };
  }

  /**
   * Publishes an empty chunk for each stream, from which subscribers see whether they have missed
   * output.
   */
  readonly publishOffsets = (): void => {
    const { live } = this.services;
    if (!live.open) return live.whenOpen(this.publishOffsets);
    for (const stream of this.store.description.pty ? (['stdout'] as const) : STREAMS) {
      this.#publish(stream, this.#published[stream], EMPTY);
    }
  };

  /** Evicts the oldest output, starting with the larger stream. */
  trim(bytes: number): void {
    const target = this.keptBytes - bytes;
    const kept = ({ end, retainedFrom }: LogReader): number => end - retainedFrom;
    for (const log of Object.values(this.logs).sort((a, b) => kept(b) - kept(a))) {
      if (this.keptBytes > target) log.trim(this.keptBytes - target, this.store);
    }
    this.#reportSize();
  }

  #refreshLogs(knownEnds?: Record<Stream, number>): void {
    this.logs.stdout.refresh(knownEnds?.stdout);
    if (!this.store.description.pty) this.logs.stderr.refresh(knownEnds?.stderr);
  }

  #reportSize(): void {
    this.#reportedBytes = this.keptBytes;
    this.listener.onSizeChanged();
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#advance();
    });
  }

  /** Processes one chunk of each stream per tick, so that a flood does not starve other sessions. */
  #advance(): void {
    const { store } = this;
    if (this.#scheduled || store.chart.erased) return;
    store.runInBackground(
      () => {
        // This stays set if anything below throws.
        this.#failing = true;
        this.#applyScanned();
        const hasMore = [this.#processChunk('stdout'), this.#processChunk('stderr')].includes(true);
        this.#failing = false;
        if (hasMore) this.#schedule();
        else if (store.finished) this.publishOffsets();
        const nodeLimit = this.services.settings['limits.nodeOutput'];
        const threshold = Math.max(REPORT_BYTES, nodeLimit * REPORT_FRACTION_OF_NODE_LIMIT);
        if (Math.abs(this.keptBytes - this.#reportedBytes) >= threshold) this.#reportSize();
      },
      () => this.#advance(),
    );
    store.changed.notify();
  }

  /** Returns true if the stream has more output to process. */
  #processChunk(stream: Stream): boolean {
    const { live } = this.services;
    const log = this.logs[stream];
    const scanner = stream === 'stdout' ? this.scanner : undefined;
    const lag = log.end - this.#published[stream];
    if (lag > 0 && (!live.open || lag > MAX_LAG_BYTES)) {
      this.#published[stream] = log.end;
      this.publishOffsets();
    }
    const from = Math.min(scanner?.cursor ?? Infinity, this.#published[stream]);
    if (from >= log.end) return false;
    const { start, data } = log.read(from, live.chunkBytes, chunkBuffer);
    const end = start + data.length;
    if (end > this.#published[stream]) {
      const offset = Math.max(start, this.#published[stream]);
      this.#published[stream] = end;
      this.#publish(stream, offset, data.subarray(offset - start));
    }
    if (scanner && end > scanner.cursor) this.#scan(scanner, data, start);
    return end < log.end;
  }

  #publish(stream: Stream, offset: number, data: Uint8Array): void {
    const chunk = stream === 'stderr' ? { offset, data, stream } : { offset, data };
    this.services.live.publish(this.#subject, chunk);
  }

  #createScanner(checkpoint: ScanCheckpoint): OutputScanner {
    const scanner: OutputScanner = new OutputScanner(checkpoint, {
      mark: (body, range) => {
        if (body.includes('holdfast='))
          this.#unapplied.push(() => this.listener.onMark(body, range));
      },
      notification: (notification, cursor) =>
        this.#unapplied.push(() => this.listener.onNotification(notification, cursor)),
      query: (query, cursor) => {
        // A query from before a restart was either answered then, or is too old to answer.
        if (cursor > this.recoveredTo) this.listener.onQuery(query, cursor, scanner.modes);
      },
    });
    return scanner;
  }

  #applyScanned(): void {
    for (let apply; (apply = this.#unapplied[0]); this.#unapplied.shift()) apply();
  }

  #scan(scanner: OutputScanner, data: Buffer, start: number): void {
    const { store } = this;
    // Output was evicted before it was scanned, so the scan skips ahead and keeps its modes.
    if (start > scanner.cursor) {
      scanner = this.scanner = this.#createScanner({ ...scanner.checkpoint(), cursor: start });
    }
    const cursor = scanner.cursor;
    const unscanned = data.subarray(cursor - start);
    scanner.push(unscanned);
    if (this.echoes.push(unscanned, cursor)) store.commit({ set: { echoes: this.echoes.echoes } });
    this.#applyScanned();
    // With a small output limit, a mode change could be evicted before the next checkpoint.
    const interval = Math.min(CHECKPOINT_BYTES, store.description.keepBytes / 2);
    const { scan } = store.state;
    if (scanner.settled - scan.cursor >= interval) {
      store.commit({ set: { scan: scanner.checkpoint(), scanBefore: scan } });
    }
  }
}
