// The writing end of the named pipe that one command of a shell has as its stdin. The keeper holds
// it, so that a restart of the supervisor is no end of file.
import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { codeOf } from '../store/log-writer.js';
import { InputQueue } from './input-queue.js';

export function commandPipe(path: string, onClosed: () => void): InputQueue {
  let fd: number | undefined;
  const open = (): number => {
    try {
      return openSync(path, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    } catch (error) {
      // The shell has yet to open it for reading.
      if (codeOf(error) === 'ENXIO') throw Object.assign(new Error(), { code: 'EAGAIN' });
      throw error;
    }
  };
  const queue = new InputQueue(
    {
      write: (bytes) => writeSync((fd ??= open()), bytes),
      closeInput() {
        if (fd !== undefined) closeSync(fd);
        fd = undefined;
        onClosed();
      },
    },
    // A command need not read all of its input.
    () => {},
  );
  // The shell waits in its `open` for this first write.
  queue.add([new Uint8Array()], false, 0);
  return queue;
}
