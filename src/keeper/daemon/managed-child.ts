// One child process in a keeper, from its spawn until its exit is stored.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stream } from '../../protocol/session.js';
import { LogWriter } from '../../store/log-writer.js';
import type { ChildStatus } from '../../store/process-record.js';
import type { ProcessWriter } from '../../store/process-writer.js';
import type { Size } from '../../store/timing-file.js';
import type { ExitStatus } from '../../system/child-exit.js';
import { sendSignal } from '../../system/process-identity.js';
import { foregroundGroup } from '../../system/process-table.js';
import { CommandPipe } from './command-pipe.js';
import type { DiskBackpressure } from './disk-backpressure.js';
import { InputQueue } from './input-queue.js';
import { OutputRecency } from './output-recency.js';
import type { ShardConnection } from './shard-connection.js';
import { OutputRecorder } from './output-recorder.js';
import { ShellReports } from './shell-reports.js';
import type { SpawnedProcess } from './spawned-process.js';
import { KeeperRejection, type ChildReport, type KeeperCommand } from '../wire.js';

/** Matches the number of receipts that a supervisor keeps. */
const MAX_REJECTED_OPS = 4096;

/** Bounds the query replies that are queued for a program that never reads them. */
const REPLY_QUEUE_BYTES = 4096;

const EXIT_RETRY_MS = 250;

/** How long pipes are still read after the exit, for a helper such as `tee` that writes late. */
const PIPE_END_MS = 1000;

type Spawn = Extract<KeeperCommand, { type: 'spawn' }>;

export class ManagedChild {
  /** The attached connection. Only it may send commands, and it receives the child's notices. */
  shard?: ShardConnection;
  /** The initial environment. A terminal's is never stored on disk, because it may hold secrets. */
  readonly env: Record<string, string>;
  readonly #session: string;
  readonly #directory: string;
  readonly #process: SpawnedProcess;
  readonly #input: InputQueue;
  readonly #pipes = new Map<string, CommandPipe>();
  readonly #recorders: Partial<Record<Stream, OutputRecorder>> = {};
  readonly #reports?: ShellReports;
  readonly #recency = new OutputRecency();
  #size: Size;
  #resizedAt = 0;
  #lastOp = 0;
  readonly #rejectedOps: number[] = [];
  #exited = false;

  constructor(
    { session, folder: directory, program, keepBytes }: Spawn,
    start: (onExit: (exit: ExitStatus) => void) => SpawnedProcess,
    private readonly record: ProcessWriter,
    private readonly disk: DiskBackpressure,
    private readonly onGone: () => void,
  ) {
    this.env = program.env;
    this.#session = session;
    this.#directory = directory;
    this.#size = { rows: program.rows, cols: program.cols };
    let started = false;
    // Open the report pipe before the spawn, because data in a pipe with no reader is lost.
    if (program.reportPipe) this.#reports = new ShellReports(`${directory}/${program.reportPipe}`);
    try {
      this.#process = start((exit) => {
        if (started) this.#onExit(exit);
      });
    } catch (error) {
      this.#reports?.close();
      throw error;
    }
    started = true;
    this.#input = new InputQueue(this.#process, () => this.#notifyChange());
    try {
      record.started(this.#process.pid, this.#process.terminal);
    } catch (error) {
      disk.failed(error);
    }
    for (const stream of ['stdout', 'stderr'] as const) {
      const source = this.#process.sources[stream];
      if (!source) continue;
      // `undefined` in the first iteration, which creates the stdout recorder.
      const { stdout } = this.#recorders;
      const log = new LogWriter(directory, stream, keepBytes, this.#size, stdout?.log);
      const onStored = (): void => {
        this.shard?.notify({ type: 'output', session, stream, end: log.end });
        this.#input.childPrinted();
        if (stream === 'stdout') this.#recency.advanceTo(log.end);
      };
      this.#recorders[stream] = new OutputRecorder(source, log, disk, onStored, stdout);
      this.#recorders[stream].hold(0, program.holdMs ?? 0);
    }
  }

  get queuedInput(): number {
    return this.#input.bytes;
  }

  get outputPaused(): boolean {
    return this.#recorders.stdout?.paused ?? false;
  }

  get shellReports(): ChildReport['shellReports'] {
    return this.#reports?.latest();
  }

  report(): ChildReport {
    const { pid, terminal, inputPipe } = this.#process;
    const { shellReports } = this;
    return { pid, terminal, inputPipe, shellReports, ...this.#streamEnds(), ...this.#status() };
  }

  reply({ data, cursor }: Extract<KeeperCommand, { type: 'reply' }>): void {
    if (this.#exited || !this.#recency.isRecent(cursor)) return;
    this.#input.add([data], false, REPLY_QUEUE_BYTES + data.length);
  }

  flush(): void {
    if (this.#exited) return;
    this.#recorders.stdout?.flush();
    this.#recorders.stdout?.log.flushTiming();
    this.#recorders.stderr?.log.flushTiming();
  }

  write(command: Extract<KeeperCommand, { type: 'write' }>): void {
    const { op, parts, eof, queueLimit, onlyTo, enterReaders } = command;
    this.#runOnce(op, () => {
      const isReaderReady = (): boolean =>
        this.queuedInput === 0 && foregroundGroup(this.#process.pid) === onlyTo;
      if (onlyTo !== undefined && !isReaderReady()) throw new KeeperRejection('reader_changed');
      this.#recorders.stdout?.expectEcho();
      this.#input.add(parts, eof === true, queueLimit, enterReaders);
    });
  }

  pipe({ path, open }: Extract<KeeperCommand, { type: 'pipe' }>): void {
    if (open && this.#exited) throw new KeeperRejection('not_running');
    if (open && !this.#pipes.has(path)) this.#pipes.set(path, new CommandPipe(path));
    if (open) return;
    this.#pipes.get(path)?.dispose();
    this.#pipes.delete(path);
  }

  feed({ op, path, data, eof, queueLimit }: Extract<KeeperCommand, { type: 'feed' }>): void {
    this.#runOnce(op, () => {
      const pipe = this.#pipes.get(path)?.queue;
      if (!pipe || pipe.closed) throw new KeeperRejection('pipe_closed');
      pipe.add([data], eof, queueLimit);
    });
  }

  signal({
    op,
    signal,
    group,
    discardInput,
    jobOnly,
  }: Extract<KeeperCommand, { type: 'signal' }>): void {
    this.#runOnce(op, () => {
      const { pid } = this.#process;
      if (discardInput) {
        this.#input.discard();
        this.#notifyChange();
      }
      // Try each target in turn: a job may have just exited, and a new child has no group yet.
      const targets = jobOnly && group ? [-group] : [-(group ?? pid), -pid, pid];
      targets.some((target) => sendSignal(target, signal));
    });
  }

  hold({ stream, cursor, ms }: Extract<KeeperCommand, { type: 'hold' }>): void {
    if (!this.#exited) this.#recorders[stream]?.hold(cursor, ms);
  }

  resize({ rows = this.#size.rows, cols = this.#size.cols }: Partial<Size>): void {
    if (this.#exited) throw new KeeperRejection('not_running');
    if (rows === this.#size.rows && cols === this.#size.cols) return;
    const recorder = this.#recorders.stdout;
    recorder?.flush();
    this.#process.resize({ rows, cols });
    this.#size = { rows, cols };
    this.#resizedAt = recorder?.log.end ?? 0;
    recorder?.log.resize(this.#size);
  }

  /** Runs a numbered operation at most once, and records whether it was rejected. */
  #runOnce(op: number, run: () => void): void {
    if (this.#exited) throw new KeeperRejection('not_running');
    if (op <= this.#lastOp) return;
    this.#lastOp = op;
    try {
      run();
    } catch (error) {
      if (this.#rejectedOps.push(op) > MAX_REJECTED_OPS) this.#rejectedOps.shift();
      throw error;
    }
  }

  #status(): ChildStatus {
    return {
      ...this.#size,
      resizedAt: this.#resizedAt,
      lastOp: this.#lastOp,
      refusedOps: this.#rejectedOps,
      discarded: this.#input.discarded,
      inputClosed: this.#input.closed,
    };
  }

  #streamEnds(): Record<Stream, number> {
    const { stdout, stderr } = this.#recorders;
    return { stdout: stdout?.log.end ?? 0, stderr: stderr?.log.end ?? 0 };
  }

  #notifyChange(): void {
    this.shard?.notify({ type: 'changed', session: this.#session, child: this.report() });
  }

  #onExit(exit: ExitStatus): void {
    this.#exited = true;
    for (const pipe of this.#pipes.values()) pipe.dispose();
    this.#input.discard();
    // Send the shell's last environment, which the supervisor keeps for a while after the exit.
    if (this.#reports) this.#notifyChange();
    this.#reports?.close();
    const at = Date.now();
    if (this.#process.terminal) return this.#storeExit({ ...exit, at });
    const open = Object.values(this.#recorders).map((recorder) => recorder.ended());
    const timeout = sleep(PIPE_END_MS, undefined, { ref: false });
    void Promise.race([Promise.all(open), timeout]).then(() => this.#storeExit({ ...exit, at }));
  }

  /** Closing must work on a full disk, so the last output may use part of the released reserve. */
  #storeExit(exit: ExitStatus & { at: number }): void {
    const recorders = Object.values(this.#recorders);
    const mustWait = recorders.some(({ unstored }) => unstored) && this.disk.reserveIsLow();
    let stored = !mustWait && recorders.every((recorder) => recorder.finish());
    try {
      if (stored) this.record.exited({ ...exit, ...this.#streamEnds(), status: this.#status() });
    } catch (error) {
      this.disk.failed(error);
      stored = false;
    }
    if (!stored && existsSync(this.#directory)) {
      setTimeout(() => this.#storeExit(exit), EXIT_RETRY_MS);
      return;
    }
    for (const recorder of recorders) recorder.close();
    this.#process.dispose();
    this.shard?.notify({ type: 'exit', session: this.#session });
    this.onGone();
  }
}
