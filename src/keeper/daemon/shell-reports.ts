// Reads the named pipe on which a shell reports its variables. The keeper holds them, in memory, so
// that they outlast the supervisor.
import { constants, openSync, readSync } from 'node:fs';
import { Socket } from 'node:net';
import { ReportParser, type EnvironmentReport } from '../../store/log-writer.js';

/** A shell that ends in a command reports that command's pagers. The report before has its own. */
const REPORTS_KEPT = 2;

/** More than a pipe holds, so that a program which keeps writing can't hold the keeper up. */
const MAX_DRAIN_BYTES = 1 << 20;

const readBuffer = Buffer.allocUnsafeSlow(64 << 10);

export class ShellReports {
  readonly #fd: number;
  readonly #socket: Socket;
  readonly #parser = new ReportParser();
  #reports: EnvironmentReport[] = [];

  constructor(path: string) {
    // As a writer too, it sees no end of file between reports.
    this.#fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const onread = { buffer: readBuffer, callback: (length: number) => this.#take(length) };
    const options = { fd: this.#fd, onread, readable: true, writable: false };
    // Reports that are out of date would be worse than none.
    this.#socket = new Socket(options).on('error', () => (this.#reports = [])).resume();
  }

  /** Oldest first, with all that the shell has written by now. */
  latest(): EnvironmentReport[] {
    try {
      for (let drained = 0; drained < MAX_DRAIN_BYTES && !this.#socket.destroyed;) {
        const length = readSync(this.#fd, readBuffer);
        if (length === 0) break;
        this.#take(length);
        drained += length;
      }
    } catch {
      // EAGAIN: there is no more.
    }
    return this.#reports;
  }

  close(): void {
    this.#socket.destroy();
  }

  #take(length: number): boolean {
    const completed = this.#parser.push(readBuffer.subarray(0, length));
    this.#reports = [...this.#reports, ...completed].slice(-REPORTS_KEPT);
    return true;
  }
}
