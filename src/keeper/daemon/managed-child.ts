// One child in a keeper, from its spawn until its exit is stored.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  foregroundGroup,
  LogWriter,
  sendSignal,
  type ChildStatus,
  type ProcessWriter,
  type Size,
  type Stream,
} from '../../store/log-writer.js';
import { CommandPipe } from './command-pipe.js';
import type { DiskBackpressure } from './disk-backpressure.js';
import { InputQueue } from './input-queue.js';
import { OutputRecency } from './output-recency.js';
import type { ShardConnection } from './shard-connection.js';
import { OutputRecorder } from './output-recorder.js';
import { ShellReports } from './shell-reports.js';
import type { Ending, SpawnedProcess } from './spawned-process.js';
import { KeeperRejection, type ChildReport, type KeeperCommand } from '../wire.js';

/** As many as a supervisor keeps receipts for. */
const REFUSED_OPS_KEPT = 4096;

/** Replies to a program that asks and never reads stop here. */
const REPLY_QUEUE_BYTES = 4096;

const EXIT_RETRY_MS = 250;

/** How long pipes are read after the exit, for a helper such as `tee` that has yet to write. */
const PIPE_END_MS = 1000;

type Spawn = Extract<KeeperCommand, { type: 'spawn' }>;

export class ManagedChild {
  /** The connection whose commands count, and that hears of the child. */
  peer?: ShardConnection;
  /** A terminal's are kept nowhere else, since they may hold secrets. */
  readonly env: Record<string, string>;
  readonly #session: string;
  readonly #directory: string;
  readonly #process: SpawnedProcess;
  readonly #input: InputQueue;
  readonly #pipes = new Map<string, CommandPipe>();
  readonly #recorders: Partial<Record<Stream, OutputRecorder>> = {};
  readonly #reports?: ShellReports;
  readonly #ages = new OutputRecency();
  #size: Size;
  #resizedAt = 0;
  #lastOp = 0;
  readonly #refusedOps: number[] = [];
  #ended = false;

  constructor(
    { session, folder: directory, program, keepBytes }: Spawn,
    start: (onExit: (ending: Ending) => void) => SpawnedProcess,
    private readonly record: ProcessWriter,
    private readonly gate: DiskBackpressure,
    private readonly onGone: () => void,
  ) {
    this.env = program.env;
    this.#session = session;
    this.#directory = directory;
    this.#size = { rows: program.rows, cols: program.cols };
    let started = false;
    // Before the start, since what is written to a pipe that nobody holds is dropped.
    if (program.reportPipe) this.#reports = new ShellReports(`${directory}/${program.reportPipe}`);
    try {
      this.#process = start((ending) => started && this.#end(ending));
    } catch (error) {
      this.#reports?.close();
      throw error;
    }
    started = true;
    this.#input = new InputQueue(this.#process, () => this.#tellChange());
    try {
      record.started(this.#process.pid, this.#process.terminal);
    } catch (error) {
      gate.failed(error);
    }
    for (const stream of ['stdout', 'stderr'] as const) {
      const source = this.#process.sources[stream];
      if (!source) continue;
      // Absent while stdout itself is set up.
      const { stdout } = this.#recorders;
      const log = new LogWriter(directory, stream, keepBytes, this.#size, stdout?.log);
      const onStored = (): void => {
        this.peer?.notify({ type: 'output', session, stream, end: log.end });
        this.#input.childPrinted();
        if (stream === 'stdout') this.#ages.grew(log.end);
      };
      this.#recorders[stream] = new OutputRecorder(source, log, gate, onStored, stdout);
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
    return { pid, terminal, inputPipe, shellReports, ...this.#ends(), ...this.#status() };
  }

  reply({ data, cursor }: Extract<KeeperCommand, { type: 'reply' }>): void {
    if (this.#ended || !this.#ages.isRecent(cursor)) return;
    this.#input.add([data], false, REPLY_QUEUE_BYTES + data.length);
  }

  flush(): void {
    if (this.#ended) return;
    this.#recorders.stdout?.flush();
    this.#recorders.stdout?.log.flushTiming();
  }

  write(command: Extract<KeeperCommand, { type: 'write' }>): void {
    const { op, parts, eof, queueLimit, onlyTo, enterReaders } = command;
    this.#once(op, () => {
      const reached = (): boolean =>
        this.queuedInput === 0 && foregroundGroup(this.#process.pid) === onlyTo;
      if (onlyTo !== undefined && !reached()) throw new KeeperRejection('reader_changed');
      this.#recorders.stdout?.expectEcho();
      this.#input.add(parts, eof === true, queueLimit, enterReaders);
    });
  }

  pipe({ path, open }: Extract<KeeperCommand, { type: 'pipe' }>): void {
    if (open && this.#ended) throw new KeeperRejection('not_running');
    if (open && !this.#pipes.has(path)) this.#pipes.set(path, new CommandPipe(path));
    if (open) return;
    this.#pipes.get(path)?.dispose();
    this.#pipes.delete(path);
  }

  feed({ op, path, data, eof, queueLimit }: Extract<KeeperCommand, { type: 'feed' }>): void {
    this.#once(op, () => {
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
    this.#once(op, () => {
      const { pid } = this.#process;
      if (discardInput) {
        this.#input.discard();
        this.#tellChange();
      }
      // A job may have just ended, and a child that was just forked has no group yet.
      const targets = jobOnly && group ? [-group] : [-(group ?? pid), -pid, pid];
      targets.some((target) => sendSignal(target, signal));
    });
  }

  hold({ stream, cursor, ms }: Extract<KeeperCommand, { type: 'hold' }>): void {
    if (!this.#ended) this.#recorders[stream]?.hold(cursor, ms);
  }

  resize({ rows = this.#size.rows, cols = this.#size.cols }: Partial<Size>): void {
    if (this.#ended) throw new KeeperRejection('not_running');
    if (rows === this.#size.rows && cols === this.#size.cols) return;
    const recorder = this.#recorders.stdout;
    recorder?.flush();
    this.#process.resize({ rows, cols });
    this.#size = { rows, cols };
    this.#resizedAt = recorder?.log.end ?? 0;
    recorder?.log.resize(this.#size);
  }

  #once(op: number, act: () => void): void {
    if (this.#ended) throw new KeeperRejection('not_running');
    if (op <= this.#lastOp) return;
    this.#lastOp = op;
    try {
      act();
    } catch (error) {
      if (this.#refusedOps.push(op) > REFUSED_OPS_KEPT) this.#refusedOps.shift();
      throw error;
    }
  }

  #status(): ChildStatus {
    return {
      ...this.#size,
      resizedAt: this.#resizedAt,
      lastOp: this.#lastOp,
      refusedOps: this.#refusedOps,
      discarded: this.#input.discarded,
      inputClosed: this.#input.closed,
    };
  }

  #ends(): Record<Stream, number> {
    const { stdout, stderr } = this.#recorders;
    return { stdout: stdout?.log.end ?? 0, stderr: stderr?.log.end ?? 0 };
  }

  #tellChange(): void {
    this.peer?.notify({ type: 'changed', session: this.#session, child: this.report() });
  }

  #end(ending: Ending): void {
    this.#ended = true;
    for (const pipe of this.#pipes.values()) pipe.dispose();
    this.#input.discard();
    // The supervisor keeps the shell's last variables for a while after the exit.
    if (this.#reports) this.#tellChange();
    this.#reports?.close();
    const at = Date.now();
    if (this.#process.terminal) return this.#storeExit({ ...ending, at });
    const open = Object.values(this.#recorders).map((recorder) => recorder.ended());
    const patience = sleep(PIPE_END_MS, undefined, { ref: false });
    void Promise.race([Promise.all(open), patience]).then(() => this.#storeExit({ ...ending, at }));
  }

  /** A close must work on a full disk, so the last output may take part of the freed reserve. */
  #storeExit(ending: Ending & { at: number }): void {
    const recorders = Object.values(this.#recorders);
    const mustWait = recorders.some(({ unstored }) => unstored) && this.gate.reserveIsLow();
    let stored = !mustWait && recorders.every((recorder) => recorder.finish());
    try {
      if (stored) this.record.exited({ ...ending, ...this.#ends(), status: this.#status() });
    } catch (error) {
      this.gate.failed(error);
      stored = false;
    }
    if (!stored && existsSync(this.#directory)) {
      setTimeout(() => this.#storeExit(ending), EXIT_RETRY_MS);
      return;
    }
    for (const recorder of recorders) recorder.close();
    this.#process.dispose();
    this.peer?.notify({ type: 'exit', session: this.#session });
    this.onGone();
  }
}
