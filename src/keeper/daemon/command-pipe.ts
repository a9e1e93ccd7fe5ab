// The writing end of the named pipe that one command of a shell has as its stdin. The keeper holds
// it, so that a restart of the supervisor is no end of file.
import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { codeOf } from '../../store/log-writer.js';
import { InputQueue } from './input-queue.js';

/** A program that opens /dev/stdin after the end of file waits for a writer, for at most this long. */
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
      // A command need not read all of its input.
      () => {},
    );
    // The shell waits in its `open` for this first write.
    this.queue.add([new Uint8Array()], false, 0);
  }

  /** For when the command is over. */
  dispose(): void {
    this.queue.closed = true;
    this.queue.discard();
    clearTimeout(this.#timer);
  }

  #open(): number {
    try {
      return openSync(this.path, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    } catch (error) {
      // The shell has yet to open it for reading.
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
        // The pipe is removed when its command ends. Otherwise nobody is reading it just now.
        if (codeOf(error) === 'ENOENT') return;
      }
      this.#close();
    }, REOPEN_MS);
  }
}
