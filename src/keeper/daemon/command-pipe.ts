// The write end of the named pipe that is a shell command's stdin. The keeper holds it, so that a
// supervisor restart does not cause EOF.
import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { codeOf } from '../../protocol/errors.js';
import { InputQueue } from './input-queue.js';

/**
 * A program that opens /dev/stdin after EOF blocks until there is a writer. So after EOF the pipe
 * is briefly reopened at this interval.
 */
const REOPEN_MS = 50;

export class CommandPipe {
  readonly queue: InputQueue;
  #fd?: number;
  #timer?: NodeJS.Timeout;

  constructor(private readonly path: string) {
    this.queue = new InputQueue(
      {
        write: (bytes) => writeSync((this.#fd ??= this.#open()), bytes),
        closeInput: () => this.#close(),
      },
      // A command may exit without reading all of its input.
      () => {},
    );
    // The shell blocks in `open` until this empty write opens the other end.
    this.queue.add([new Uint8Array()], false, 0);
  }

  /** Call this when the command has finished. */
  dispose(): void {
    this.queue.closed = true;
    this.queue.discard();
    clearTimeout(this.#timer);
  }

  #open(): number {
    try {
      return openSync(this.path, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    } catch (error) {
      // The shell has not opened the read end yet. EAGAIN makes the queue retry.
      if (codeOf(error) === 'ENXIO') throw Object.assign(new Error(), { code: 'EAGAIN' });
      throw error;
    }
  }

  #close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      try {
        this.#fd = this.#open();
      } catch (error) {
        // ENOENT means that the command has finished. Other errors mean that there is no reader
        // now.
        if (codeOf(error) === 'ENOENT') return;
      }
      this.#close();
    }, REOPEN_MS);
  }
}
