// Creates real pipes for a child's stdio, which Node has no API for.
//
// Node uses sockets instead, and a program can't reopen those as /dev/stdin or /dev/stderr, as
// scripts often do.
import { execFile, spawn } from 'node:child_process';
import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { platform } from '../../system/platform/index.js';

export interface Pipe {
  read: number;
  write: number;
}

export type StandardPipes = Record<'stdin' | 'stdout' | 'stderr', Pipe>;

/**
 * A script that creates three pipes as descriptors 5, 6 and 7, prints the pid that holds them, and
 * waits for its stdin to close. Meanwhile the pipes can be opened through /proc.
 */
const HOLD_PIPES = `exec 3<&0
: | { exec 5<&0; : | { exec 6<&0; : | {
  exec 7<&0; read -r pid _ </proc/self/stat; echo "$pid"; read -r _ <&3
}; }; }`;

function openEnds(pathOf: (index: number) => string): StandardPipes {
  const opened: number[] = [];
  const open = (index: number, mode: number): number => {
    const fd = openSync(pathOf(index), mode | constants.O_NONBLOCK);
    opened.push(fd);
    return fd;
  };
  const pipe = (index: number): Pipe => ({
    read: open(index, constants.O_RDONLY),
    write: open(index, constants.O_WRONLY),
  });
  try {
    return { stdin: pipe(0), stdout: pipe(1), stderr: pipe(2) };
  } catch (error) {
    opened.forEach((fd) => closeSync(fd));
    throw error;
  }
}

export async function anonymousPipes(): Promise<StandardPipes> {
  const holder = spawn('/bin/sh', ['-c', HOLD_PIPES], { stdio: ['pipe', 'pipe', 'ignore'] });
  try {
    const pid = await new Promise<number>((resolve, reject) => {
      holder.once('error', reject).once('exit', () => reject(new Error('could not make pipes')));
      holder.stdout.once('data', (line) => resolve(Number(String(line))));
    });
    return openEnds((index) => `/proc/${pid}/fd/${5 + index}`);
  } finally {
    // `stdin` is missing if the spawn failed.
    holder.stdin?.destroy();
  }
}

/** Only a fallback on Linux, where opening /dev/stdin blocks after a named pipe's writer closes. */
export async function namedPipes(directory: string): Promise<StandardPipes> {
  const pathOf = (index: number): string => `${directory}/pipe.${index}`;
  const paths = [0, 1, 2].map(pathOf);
  try {
    await promisify(execFile)('mkfifo', ['-m', '600', ...paths], {
      env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
    });
    return openEnds(pathOf);
  } finally {
    for (const path of paths) rmSync(path, { force: true });
  }
}

export function makePipes(directory: string): Promise<StandardPipes> {
  if (!platform.hasProc) return namedPipes(directory);
  return anonymousPipes().catch(() => namedPipes(directory));
}

export function closePipes(pipes: StandardPipes): void {
  for (const { read, write } of Object.values(pipes)) [read, write].forEach((fd) => closeSync(fd));
}
