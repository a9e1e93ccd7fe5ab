// Spawns a child on pipes. A keeper that holds PTYs never does this: the child would inherit them.
import { spawn, type StdioOptions } from 'node:child_process';
import { closeSync, fstatSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { onChildExit, type ExitStatus } from '../../system/child-exit.js';
import { platform } from '../../system/platform/index.js';
import type { Pipe, StandardPipes } from './make-pipes.js';
import type { OutputDescriptor, SpawnedProcess } from './spawned-process.js';
import type { Program } from '../wire.js';

function source(fd: number): OutputDescriptor {
  return {
    fd,
    watch(onread) {
      const options = { fd, onread, readable: true, writable: false };
      return new Socket(options);
    },
  };
}

type Input = Pick<SpawnedProcess, 'write' | 'closeInput' | 'inputPipe'>;

/** Bounds the data in Node's own buffer, which the input queue's limit does not count. */
const SOCKET_WRITE_BYTES = 64 << 10;

function pipeInput({ write: fd }: Pipe): Input {
  let open = true;
  return {
    inputPipe: `pipe:[${fstatSync(fd).ino}]`,
    write: (bytes) => writeSync(fd, bytes),
    closeInput() {
      if (open) closeSync(fd);
      open = false;
    },
  };
}

function socketInput(socket: Writable): Input {
  // The next write reports the failure.
  socket.on('error', () => {});
  return {
    write(bytes) {
      if (socket.writableLength > 0 && socket.writable)
        throw Object.assign(new Error('the socket is full'), { code: 'EAGAIN' });
      const chunk = bytes.subarray(0, SOCKET_WRITE_BYTES);
      if (socket.writable) socket.write(chunk);
      if (!socket.writable) throw new Error('the child has closed its stdin');
      return chunk.length;
    },
    closeInput: () => void socket.end(),
  };
}

/** Takes ownership of the pipes, unless it throws. */
export function spawnWithPipes(
  { file, args, env, cwd }: Program,
  { stdin, stdout, stderr }: StandardPipes,
  onExit: (exit: ExitStatus) => void,
): SpawnedProcess {
  // With kqueue, a child's event loop would never see EOF on a named pipe, so stdin is Node's
  // socket. macOS can reopen a socket as /dev/stdin.
  const input = platform.reportsFifoEnd ? stdin.read : 'pipe';
  const stdio: StdioOptions = [input, stdout.write, stderr.write];
  // `detached` makes the child a session and group leader, like a terminal's first process.
  const child = spawn(file, args, { env, cwd, stdio, detached: true });
  // A failed spawn is detected synchronously below, by the missing pid.
  child.on('error', () => {});
  if (child.pid === undefined) throw new Error(`the system could not run ${file}`);
  onChildExit(child, onExit);
  for (const fd of [stdin.read, stdout.write, stderr.write]) closeSync(fd);
  if (child.stdin) closeSync(stdin.write);
  const writer = child.stdin ? socketInput(child.stdin) : pipeInput(stdin);
  return {
    ...writer,
    pid: child.pid,
    sources: { stdout: source(stdout.read), stderr: source(stderr.read) },
    // Pipes have no size.
    resize: () => {},
    dispose: writer.closeInput,
  };
}
