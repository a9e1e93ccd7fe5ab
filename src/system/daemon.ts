// Starts a detached Node process, with no terminal and not a child of this one, and rotates its
// log.
import { spawn } from 'node:child_process';
import { closeSync, copyFileSync, openSync, statSync, truncateSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { nodePath } from './installation.js';

const MAX_LOG_BYTES = 8 << 20;

/** Keeps one older copy. The file is truncated in place, because processes hold it open. */
export function rotateLog(path: string): void {
  try {
    if (statSync(path).size < MAX_LOG_BYTES) return;
    try {
      copyFileSync(path, `${path}.1`);
    } finally {
      truncateSync(path);
    }
  } catch {
    // There is no log yet, or no space for the copy.
  }
}

/**
 * Returns the daemon's stdout, on which it can report readiness. Its stderr is appended to `log`.
 */
export function spawnDaemon(
  args: string[],
  { cwd, env, log }: { cwd: string; env: NodeJS.ProcessEnv; log: string },
): Readable {
  rotateLog(log);
  const stderr = openSync(log, 'a', 0o600);
  try {
    const shell = spawn('/bin/sh', ['-c', '"$@" &', 'sh', nodePath(), ...args], {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', 'pipe', stderr],
    });
    const { stdout } = shell;
    shell.on('error', (error) => stdout?.destroy(error));
    // Node omits a child's streams only when it has run out of file descriptors.
    if (!stdout)
      throw Object.assign(new Error('No process can be started: there are too many open files.'), {
        code: 'EMFILE',
      });
    return stdout;
  } finally {
    closeSync(stderr);
  }
}
