// Starts a child on pipes. A keeper that holds PTYs never does: the child would inherit them.
import { spawn } from 'node:child_process';
import { closeSync, fstatSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { onEnding } from '../store/log-writer.js';
import type { StandardPipes } from './pipe-ends.js';
import type { Ending, Source, Spawned } from './spawned.js';
import type { Program } from './wire.js';

function source(fd: number): Source {
  return {
    fd,
    watch(onread) {
      const options = { fd, onread, readable: true, writable: false };
      return new Socket(options);
    },
  };
}

/** Takes the pipes over, unless it throws. */
export function spawnWithPipes(
  { file, args, env, cwd }: Program,
  { stdin, stdout, stderr }: StandardPipes,
  onExit: (ending: Ending) => void,
): Spawned {
  const stdio = [stdin.read, stdout.write, stderr.write];
  // Detached, it leads a session and a process group, as a terminal's first process does.
  const child = spawn(file, args, { env, cwd, stdio, detached: true });
  // The missing pid has told of the failure by the time that this comes.
  child.on('error', () => {});
  if (child.pid === undefined) throw new Error(`the system could not run ${file}`);
  onEnding(child, onExit);
  for (const fd of stdio) closeSync(fd);
  let inputOpen = true;
  const closeInput = (): void => {
    if (inputOpen) closeSync(stdin.write);
    inputOpen = false;
  };
  return {
    pid: child.pid,
    inputPipe: `pipe:[${fstatSync(stdin.write).ino}]`,
    sources: { stdout: source(stdout.read), stderr: source(stderr.read) },
    write: (bytes) => writeSync(stdin.write, bytes),
    closeInput,
    // Pipes have no size.
    resize: () => {},
    dispose: closeInput,
  };
}
