// Starts a child on pipes. A keeper that holds PTYs never does: the child would inherit them.
import { spawn, type StdioOptions } from 'node:child_process';
import { closeSync, fstatSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { onEnding, platform } from '../../store/log-writer.js';
import type { Pipe, StandardPipes } from './make-pipes.js';
import type { Ending, OutputDescriptor, SpawnedProcess } from './spawned-process.js';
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

/** The most that waits in Node's own buffer, where a queue's bound does not count it. */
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
  // The next write tells of it.
  socket.on('error', () => {});
  return {
    write(bytes) {
      if (socket.writableLength > 0 && socket.writable)
        throw Object.assign(new Error('the socket is full'), { code: 'EAGAIN' });
      const piece = bytes.subarray(0, SOCKET_WRITE_BYTES);
      if (socket.writable) socket.write(piece);
      if (!socket.writable) throw new Error('the child has closed its stdin');
      return piece.length;
    },
    closeInput: () => void socket.end(),
  };
}

/** Takes the pipes over, unless it throws. */
export function spawnWithPipes(
  { file, args, env, cwd }: Program,
  { stdin, stdout, stderr }: StandardPipes,
  onExit: (ending: Ending) => void,
): SpawnedProcess {
  // A child with an event loop would never see a named pipe end, so there it gets Node's socket. On
  // macOS that can be opened as /dev/stdin too.
  const input = platform.reportsFifoEnd ? stdin.read : 'pipe';
  const stdio: StdioOptions = [input, stdout.write, stderr.write];
  // Detached, it leads a session and a process group, as a terminal's first process does.
  const child = spawn(file, args, { env, cwd, stdio, detached: true });
  // The missing pid has told of the failure by the time that this comes.
  child.on('error', () => {});
  if (child.pid === undefined) throw new Error(`the system could not run ${file}`);
  onEnding(child, onExit);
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
