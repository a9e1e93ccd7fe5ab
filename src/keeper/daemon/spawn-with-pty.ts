// Spawns a child on a PTY. This is the only file that uses node-pty.
//
// node-pty's public `spawn` loses a program's last output and busy-loops on a full terminal, so
// this uses the descriptor from its native `fork`. That API is private, so the version is pinned.
import { closeSync, constants, existsSync, openSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { ReadStream } from 'node:tty';
import type { ExitStatus } from '../../system/child-exit.js';
import { signalName } from '../../system/signals.js';
import type { SpawnedProcess } from './spawned-process.js';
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

/** node-pty's spawn helper, which only macOS uses. */
const helperPath =
  ['build/Release', `prebuilds/${process.platform}-${process.arch}`]
    .map((directory) => join(dirname(require.resolve('node-pty')), '..', directory, 'spawn-helper'))
    .find(existsSync) ?? '';

const SAME_USER = -1;

export function spawnWithPty(program: Program, onExit: (exit: ExitStatus) => void): SpawnedProcess {
  const { file, args, cwd, cols, rows } = program;
  const env = Object.entries(program.env).map(([name, value]) => `${name}=${value}`);
  const { pid, fd, pty } = native.fork(
    ...([file, args, env, cwd, cols, rows, SAME_USER, SAME_USER, true, helperPath] as const),
    (exitCode, signal) => onExit(signal ? { signal: signalName(signal) } : { exitCode }),
  );
  // Keep the slave open, so that the master never sees a hang-up that would discard unread output.
  let slave: number;
  try {
    slave = openSync(pty, constants.O_RDWR | constants.O_NOCTTY);
  } catch (error) {
    // Closing the master kills the child. It may already have run, so the error is wrapped to stop
    // callers from retrying it as a resource shortage.
    closeSync(fd);
    throw new Error(`its terminal could not be opened (${String(error)})`, { cause: error });
  }
  let master: Socket | undefined;
  const masterFd = (): number => {
    // After the close, the descriptor number may belong to another child.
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
          // Node supports `onread` here, though its types omit it.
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
