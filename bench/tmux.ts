// A tmux server of the benchmark's own, driven by a process for each call, as scripts do.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export function tmuxOn(socket) {
  return (...args) => promisify(execFile)('tmux', ['-S', socket, '-f', '/dev/null', ...args]);
}
