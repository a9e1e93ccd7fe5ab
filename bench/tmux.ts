// A tmux server of the benchmark's own.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export function tmuxOn(socket) {
  return (...args) => promisify(execFile)('tmux', ['-S', socket, '-f', '/dev/null', ...args]);
}
