// A keeper's side of a session's directory: the output, its timing and order, and the process record.
// Besides the search for a session's processes, this is all of the project that a keeper imports.
import type { Stream } from '../protocol/session.js';
import { createExclusively, inodeId } from '../system/files.js';
import { platform } from '../system/platform/index.js';
import { identify, nowTicks } from '../system/process-identity.js';
import { AppendFile, syncSoon } from './append-file.js';
import { OrderFile } from './order-file.js';
import { processPath, type ChildExit, type ProcessRecord } from './process-record.js';
import { encodeRecord } from './records.js';
import { orderPath, removeSegment, segmentPath, timingPath } from './segments.js';
import { TimingFile, type Size } from './timing-file.js';

export { codeOf, messageOf } from '../protocol/errors.js';
export { pack, unpack } from '../protocol/msgpack.js';
export { onChildExit as onEnding, type ExitStatus as Ending } from '../system/child-exit.js';
export { closeInheritedDescriptors } from '../system/inherited-descriptors.js';
export {
  inodeId as directoryId,
  isDiskFull,
  isResourceShortage as isShortage,
} from '../system/files.js';
export { identify, readStat, sendSignal } from '../system/process-identity.js';
export { foregroundGroup, listProcesses } from '../system/process-table.js';
export { signalName } from '../system/signals.js';
export { syncNow } from './append-file.js';
export { freeBytes, RESERVE_BYTES, spaceLevelOf as roomOf } from './disk-space.js';
export { ReportParser, type EnvironmentReport } from './shell-report.js';
export type { ChildStatus } from './process-record.js';
export type { Size, Stream };
export { platform };

/** Output is evicted by the segment, so the disk holds up to one more than the limit. */
export function segmentBytesFor(keepBytes: number): number {
  return Math.min(Math.max(Math.floor(keepBytes / 16), 4096), 4 << 20);
}

export class LogWriter {
  /** The cursor after the last byte stored. */
  end = 0;
  readonly #segmentBytes: number;
  /** Where the segments before the present one begin. */
  readonly #earlier: number[] = [];
  #start = 0;
  #segment: AppendFile;
  #timing: TimingFile;
  #order?: OrderFile;

  constructor(
    private readonly directory: string,
    private readonly stream: Stream,
    readonly keepBytes: number,
    private size: Size,
    /** For stderr: the stream among which its place is marked. */
    private readonly stdout?: { end: number },
  ) {
    this.#segmentBytes = segmentBytesFor(keepBytes);
    [this.#segment, this.#timing] = this.#filesAt(0);
  }

  /** If this throws, `end` tells how many of the bytes were stored. */
  append(bytes: Uint8Array): void {
    // Bytes that somebody has deleted or rolled back are a gap, and later ones keep their cursors.
    if (!this.#segment.intact) this.#nextSegment();
    for (let done = 0; done < bytes.length;) {
      if (this.end === this.#start + this.#segmentBytes) this.#nextSegment();
      const offset = this.end - this.#start;
      if (this.stdout) {
        this.#order ??= new OrderFile(orderPath(this.directory, this.#start), this.#segmentBytes);
        this.#order.mark(offset, this.stdout.end);
      }
      const written = this.#segment.write(bytes.subarray(done, done + this.#segmentBytes - offset));
      this.#timing.markOutput(offset, this.size);
      this.end += written;
      done += written;
    }
    for (let oldest; (oldest = this.#earlier[0]) !== undefined; this.#earlier.shift()) {
      if ((this.#earlier[1] ?? this.#start) > this.end - this.keepBytes) break;
      removeSegment(this.directory, this.stream, oldest);
    }
  }

  resize(size: Size): void {
    this.size = size;
    this.#timing.mark(this.end - this.#start, size);
    // A screen is rebuilt with the sizes that it finds here.
    this.#timing.flush();
  }

  flushTiming(): void {
    this.#timing.flush();
  }

  #nextSegment(): void {
    // With a small limit a flood passes through thousands of segments between two syncs.
    this.#timing.close();
    this.#segment.close();
    this.#order?.close();
    this.#order = undefined;
    if (this.end > this.#start) this.#earlier.push(this.#start);
    this.#start = this.end;
    [this.#segment, this.#timing] = this.#filesAt(this.end);
  }

  #filesAt(start: number): [AppendFile, TimingFile] {
    return [
      new AppendFile(segmentPath(this.directory, this.stream, start), { exists: false }),
      new TimingFile(timingPath(this.directory, this.stream, start), this.#segmentBytes),
    ];
  }
}

const self = identify(process.pid);

export class ProcessWriter {
  readonly #file: AppendFile;
  #child: ProcessRecord['child'];

  private constructor(path: string) {
    this.#file = new AppendFile(path, { exists: true });
  }

  /** Only one claim of a directory ever succeeds, which is what makes a spawn act once. */
  static claim(directory: string, keeperId: string): ProcessWriter | undefined {
    const path = processPath(directory);
    const record: ProcessRecord = {
      keeper: { ...self, id: keeperId, directory: inodeId('.') },
    };
    if (!createExclusively(path, encodeRecord(record))) return undefined;
    syncSoon(path);
    return new ProcessWriter(path);
  }

  started(pid: number, terminal?: string): void {
    // What the exit repeats, should the process table be out of reach just now.
    this.#child = { pid, boot: self.boot, terminal };
    this.#child = { ...identify(pid), terminal };
    this.#append({ child: this.#child });
  }

  /** Repeats `child`, in case that could not be written at the start. */
  exited(exit: Omit<ChildExit, 'ticks' | 'tickOffset'>): void {
    const times = { ticks: nowTicks(), tickOffset: platform.tickOffset() };
    this.#append({ child: this.#child, exit: { ...exit, ...times } });
  }

  #append(record: ProcessRecord): void {
    this.#file.writeAll(encodeRecord(record));
  }
}
