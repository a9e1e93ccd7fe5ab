// Follows a session's logs as the keeper extends them: publishes each chunk, shows it to the
// scanner and the echo filter, and wakes the waits. No byte of it passes through the chart.
import { CHUNK_BYTES } from '../../bus/live-output.js';
import { STREAMS, type Range, type Stream } from '../../protocol/session.js';
import { subjects } from '../../protocol/subjects.js';
import { LogReader } from '../../store/log-reader.js';
import { sizesIn, type Resize } from '../../store/timing-reader.js';
import { EchoFilter } from '../../vt/input/echo-filter.js';
import { OutputScanner, type ScanCheckpoint } from '../../vt/parser/output-scanner.js';
import type { PageSource } from './output-page.js';
import { QueryResponder } from '../screen/query-responder.js';
import type { TerminalSession } from '../terminal-session.js';
import type { TerminalState } from '../stored-state.js';

/** The most that a recovery has to scan again. */
const CHECKPOINT_BYTES = 1 << 20;

/** Publishing that is further behind than this skips to the end. */
const MAX_LAG_BYTES = 4 << 20;

/** The node hears of a change in the output kept once it is this large, and this share of its limit. */
const REPORT_BYTES = 256 << 10;
const REPORT_SHARE = 1 / 4096;

const NOTHING = new Uint8Array();

/** Nothing keeps a chunk past its step. A buffer for each would keep the collector busy in a flood. */
const chunkBuffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);

export class SessionOutput {
  readonly logs: Record<Stream, LogReader>;
  readonly echoes: EchoFilter;
  /** Absent with pipes. */
  scanner?: OutputScanner;
  /** The output up to here was found on the disk after a restart. */
  recoveredTo = 0;
  /** Until then a reader's hold has the program paused. */
  pausedUntil = 0;
  /** The cursor at the last resize, once a keeper has told it. */
  resizedAt = Infinity;
  readonly #subject: string;
  readonly #published = { stdout: 0, stderr: 0 };
  readonly #answers: QueryResponder;
  /** Scanned, and yet to have their effect, which can fail. */
  readonly #marks: [body: string, at: Range][] = [];
  #failing = false;
  #reportedBytes = 0;
  #scheduled = false;

  constructor(private readonly session: TerminalSession) {
    const { directory, description, stored } = session;
    const log = (stream: Stream): LogReader =>
      new LogReader(directory, stream, description.keepBytes);
    this.logs = { stdout: log('stdout'), stderr: log('stderr') };
    this.echoes = new EchoFilter(stored.echoes);
    this.#subject = subjects.output(session.owner, session.id);
    this.#answers = new QueryResponder(session);
    if (description.pty && session.healthy && !session.finished) {
      this.scanner = this.#scannerFrom(stored.scan);
    }
  }

  /** How far the output has been looked at. Waits search no further, lest they take an echo. */
  get scanned(): number {
    return this.scanner?.cursor ?? this.logs.stdout.end;
  }

  /** Some stored output has not been looked at, and is going to be. */
  get behind(): boolean {
    return this.scanned < this.logs.stdout.end && !this.#failing;
  }

  /** Some stored output, or a mark in it, can't be taken now. It is tried again. */
  get failing(): boolean {
    return this.#failing;
  }

  get busy(): boolean {
    return this.#scheduled;
  }

  get keptBytes(): number {
    return STREAMS.reduce(
      (sum, each) => sum + this.logs[each].end - this.logs[each].retainedFrom,
      0,
    );
  }

  get lastOutputAt(): number {
    const { stdout, stderr } = this.logs;
    return (
      this.session.stored.final?.lastOutputAt ?? Math.max(stdout.lastOutputAt, stderr.lastOutputAt)
    );
  }

  /** A stream, with what its text depends on. */
  source(stream: Stream): PageSource {
    const { chart: actor, description, finished, directory } = this.session;
    const log = this.logs[stream];
    const sizes = (range: Range): Resize[] => {
      const { rows, cols } = actor.context;
      if (range.start < this.resizedAt) return sizesIn(directory, range, { rows, cols });
      return [{ cursor: 0, rows, cols }];
    };
    const { recentFrom } = log;
    return { log, finished, recentFrom, sizesIn: description.pty ? sizes : undefined };
  }

  /** Resolves once all the output so far has been looked at. */
  async catchUp(): Promise<void> {
    const { end } = this.logs.stdout;
    while (this.behind && this.scanned < end && (await this.session.changed.wait(1000)));
  }

  /** Takes up the output that is on the disk. None of it is published again. */
  recover(): void {
    const { final, lastWrite, echoes } = this.session.stored;
    this.#refresh(final);
    for (const stream of STREAMS) this.#published[stream] = this.logs[stream].end;
    this.recoveredTo = this.logs.stdout.end;
    if (!this.scanner) return;
    const echoSeen = (echoes.at(-1)?.end ?? 0) > lastWrite.cursor;
    if (lastWrite.echoed && !echoSeen) this.echoes.expectUnknownLine(lastWrite.cursor);
    this.#schedule();
  }

  onLogGrew(stream: Stream, end: number): void {
    if (end <= this.logs[stream].end) return;
    this.logs[stream].advanceTo(end);
    this.#advance();
    this.session.activity.scheduleSample();
    this.session.outputReplicator.catchUpSoon();
  }

  finalExtent(known?: Record<Stream, number>): NonNullable<TerminalState['final']> {
    this.#refresh(known);
    this.#advance();
    const { stdout, stderr } = this.logs;
    return { stdout: stdout.end, stderr: stderr.end, lastOutputAt: this.lastOutputAt };
  }

  /** An empty chunk tells subscribers where the output stands, and that they should look. */
  readonly publishOffsets = (): void => {
    const { live } = this.session.host;
    if (!live.open) return live.whenOpen(this.publishOffsets);
    for (const stream of this.session.description.pty ? (['stdout'] as const) : STREAMS) {
      this.#publish(stream, this.#published[stream], NOTHING);
    }
  };

  /** Evicts the oldest output. */
  trim(bytes: number): void {
    const target = this.keptBytes - bytes;
    const kept = ({ end, retainedFrom }: LogReader): number => end - retainedFrom;
    for (const log of Object.values(this.logs).sort((a, b) => kept(b) - kept(a))) {
      if (this.keptBytes > target) log.trim(this.keptBytes - target, this.session);
    }
    this.#report();
  }

  #refresh(known?: Record<Stream, number>): void {
    this.logs.stdout.refresh(known?.stdout);
    if (!this.session.description.pty) this.logs.stderr.refresh(known?.stderr);
  }

  #report(): void {
    this.#reportedBytes = this.keptBytes;
    this.session.host.onSessionChanged(this.session);
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#advance();
    });
  }

  /** One chunk of each stream at a time, so that a flood takes turns with other sessions. */
  #advance(): void {
    const { session } = this;
    if (this.#scheduled || session.chart.erased) return;
    session.runInBackground(
      () => {
        this.#failing = true;
        this.#takeMarks();
        const behind = [this.#step('stdout'), this.#step('stderr')].includes(true);
        this.#failing = false;
        if (behind) this.#schedule();
        else if (session.finished) this.publishOffsets();
        const step = Math.max(
          REPORT_BYTES,
          session.host.settings['limits.nodeOutput'] * REPORT_SHARE,
        );
        if (Math.abs(this.keptBytes - this.#reportedBytes) >= step) this.#report();
      },
      () => this.#advance(),
    );
    session.changed.notify();
  }

  /** Gives true if there is more to do. */
  #step(stream: Stream): boolean {
    const { live } = this.session.host;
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
    this.session.host.live.publish(this.#subject, chunk);
  }

  #scannerFrom(checkpoint: ScanCheckpoint): OutputScanner {
    const scanner: OutputScanner = new OutputScanner(checkpoint, {
      mark: (body, at) => body.includes('holdfast=') && this.#marks.push([body, at]),
      query: (query, cursor) => {
        if (cursor > this.recoveredTo) this.#answers.take(query, cursor, scanner.modes);
      },
    });
    return scanner;
  }

  #takeMarks(): void {
    for (let mark; (mark = this.#marks[0]); this.#marks.shift())
      this.session.shell.takeMark(...mark);
  }

  #scan(scanner: OutputScanner, data: Buffer, start: number): void {
    const { session } = this;
    if (start > scanner.cursor) {
      scanner = this.scanner = this.#scannerFrom({ ...scanner.checkpoint(), cursor: start });
    }
    const cursor = scanner.cursor;
    const fresh = data.subarray(cursor - start);
    scanner.push(fresh);
    if (this.echoes.push(fresh, cursor)) session.commit({ set: { echoes: this.echoes.echoes } });
    this.#takeMarks();
    // With a small limit, modes that are not checkpointed would soon be evicted.
    const interval = Math.min(CHECKPOINT_BYTES, session.description.keepBytes / 2);
    const { scan } = session.stored;
    if (scanner.settled - scan.cursor >= interval) {
      session.commit({ set: { scan: scanner.checkpoint(), scanBefore: scan } });
    }
  }
}
