// The one place that touches node-pty.
//
// Its public `spawn` loses a program's last output and spins on a full terminal, so this takes the
// descriptor from its native `fork`. That is no public API, which is why the version is pinned.
import { closeSync, constants, existsSync, openSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { ReadStream } from 'node:tty';
import { signalName } from '../../store/log-writer.js';
import type { Ending, SpawnedProcess } from './spawned-process.js';
import type { Program } from '../wire.js';

interface Native {
  fork(
    file: string,
    args: string[],
    env: string[],
    cwd: string,
    cols: number,
    rows: number,
    uid: number,
    gid: number,
    utf8: boolean,
    helperPath: string,
    onExit: (exitCode: number, signal: number) => void,
  ): { pid: number; fd: number; pty: string };
  resize(fd: number, cols: number, rows: number, pixelWidth: number, pixelHeight: number): void;
}

const require = createRequire(import.meta.url);
const native: Native = require('node-pty').native;

/** Only macOS runs it. */
const helperPath =
  ['build/Release', `prebuilds/${process.platform}-${process.arch}`]
    .map((directory) => join(dirname(require.resolve('node-pty')), '..', directory, 'spawn-helper'))
    .find(existsSync) ?? '';

const SAME_USER = -1;

export function spawnWithPty(program: Program, onExit: (ending: Ending) => void): SpawnedProcess {
  const { file, args, cwd, cols, rows } = program;
  const env = Object.entries(program.env).map(([name, value]) => `${name}=${value}`);
  const { pid, fd, pty } = native.fork(
    ...([file, args, env, cwd, cols, rows, SAME_USER, SAME_USER, true, helperPath] as const),
    (exitCode, signal) => onExit(signal ? { signal: signalName(signal) } : { exitCode }),
  );
  // While this side is open too, the master never sees a hang-up that would hide unread output.
  let slave: number;
  try {
    slave = openSync(pty, constants.O_RDWR | constants.O_NOCTTY);
  } catch (error) {
    // The hang-up ends the child. It may have run, so this must not pass for a shortage to wait out.
    closeSync(fd);
    throw new Error(`its terminal could not be opened (${String(error)})`, { cause: error });
  }
  let master: Socket | undefined;
  const masterFd = (): number => {
    // The number may already belong to another child.
    if (master?.destroyed) throw new Error('the terminal is closed');
    return fd;
  };
  return {
    pid,
    terminal: pty,
    sources: {
      stdout: {
        fd,
        watch(onread) {
          // Node passes `onread` on, though its types don't say so.
          const options = { onread, readable: true };
          return (master = new ReadStream(fd, options));
        },
      },
    },
    write: (bytes) => writeSync(masterFd(), bytes),
    // A terminal's input can't be closed; the supervisor types Ctrl-D instead.
    closeInput: () => {},
    resize: (size) => native.resize(masterFd(), size.cols, size.rows, 0, 0),
    dispose: () => closeSync(slave),
  };
}
