// Reports how a child process exited, including by a signal that Node has no name for.
import type { ChildProcess } from 'node:child_process';
import { platform } from './platform/index.js';
import { signalName } from './signals.js';

export interface ExitStatus {
  exitCode?: number;
  signal?: string;
}

export function onChildExit(child: ChildProcess, listener: (status: ExitStatus) => void): void {
  const unnamedSignal = platform.watchSignal(child.pid);
  child.once('exit', (exitCode, named) => {
    const number = exitCode === 0 ? unnamedSignal() : undefined;
    const signal = number ? signalName(number) : named;
    listener(signal ? { signal } : { exitCode: exitCode ?? 0 });
  });
}
