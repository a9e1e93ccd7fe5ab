// Writes a child's process record in a keeper: the claim, the start and the exit.
import { createExclusively, inodeId } from '../system/files.js';
import { platform } from '../system/platform/index.js';
import { identify, nowTicks } from '../system/process-identity.js';
import { AppendFile, syncSoon } from './append-file.js';
import { processPath, type ChildExit, type ProcessRecord } from './process-record.js';
import { encodeRecord } from './records.js';

const self = identify(process.pid);

export class ProcessWriter {
  readonly #file: AppendFile;
  #child: ProcessRecord['child'];

  private constructor(path: string) {
    this.#file = new AppendFile(path, { exists: true });
  }

  /**
   * Returns `undefined` if the directory is already claimed. This makes a spawn happen at most
   * once.
   */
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
    // Keeps a minimal identity for the exit record, in case `identify` throws.
    this.#child = { pid, boot: self.boot, terminal };
    this.#child = { ...identify(pid), terminal };
    this.#append({ child: this.#child });
  }

  /** Repeats `child`, in case the record of the start could not be written. */
  exited(exit: Omit<ChildExit, 'ticks' | 'tickOffset'>): void {
    const times = { ticks: nowTicks(), tickOffset: platform.tickOffset() };
    this.#append({ child: this.#child, exit: { ...exit, ...times } });
  }

  #append(record: ProcessRecord): void {
    this.#file.writeAll(encodeRecord(record));
  }
}
