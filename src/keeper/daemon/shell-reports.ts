// Reads the named pipe on which a shell reports its environment. The keeper holds the reports in
// memory, so they survive a supervisor restart without touching the disk.
import { constants, openSync, readSync } from 'node:fs';
import { Socket } from 'node:net';
import { ReportParser, type EnvironmentReport } from '../../store/shell-report.js';

/**
 * If a shell exits during a command, its last report has that command's pager overrides. The report
 * before it has the shell's own values.
 */
const REPORTS_KEPT = 2;

/**
 * More than a pipe holds. The bound stops a program that keeps writing from blocking the keeper.
 */
const MAX_DRAIN_BYTES = 1 << 20;

const readBuffer = Buffer.allocUnsafeSlow(64 << 10);

export class ShellReports {
  readonly #fd: number;
  readonly #socket: Socket;
  readonly #parser = new ReportParser();
  #reports: EnvironmentReport[] = [];

  constructor(path: string) {
    // Opening read-write avoids EOF between reports.
    this.#fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const onread = { buffer: readBuffer, callback: (length: number) => this.#onRead(length) };
    const options = { fd: this.#fd, onread, readable: true, writable: false };
    // After an error, drop the reports: stale ones would be worse than none.
    this.#socket = new Socket(options).on('error', () => (this.#reports = [])).resume();
  }

  /** Drains the pipe, and returns the last reports, oldest first. */
  latest(): EnvironmentReport[] {
    try {
      for (let drained = 0; drained < MAX_DRAIN_BYTES && !this.#socket.destroyed;) {
        const length = readSync(this.#fd, readBuffer);
        if (length === 0) break;
        this.#onRead(length);
        drained += length;
      }
    } catch {
      // EAGAIN: the pipe is empty.
    }
    return this.#reports;
  }

  close(): void {
    this.#socket.destroy();
  }

  #onRead(length: number): boolean {
    const completed = this.#parser.push(readBuffer.subarray(0, length));
    this.#reports = [...this.#reports, ...completed].slice(-REPORTS_KEPT);
    return true;
  }
}
