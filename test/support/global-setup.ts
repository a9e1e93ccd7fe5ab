// Creates a temporary directory for the test run, and fails the run if it leaks a process.
import { mkdtempSync, readlinkSync, realpathSync, rmSync, chmodSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { platform } from '../../src/system/platform/index.js';
import { DIALECT } from '../../src/system/platform/system-commands.js';
import { readArguments, readProc } from '../../src/system/process-identity.js';
import { allPids, eventually, pidsFromPs } from './processes.js';
// Importing this downloads nats-server, if necessary, once before the tests start.
import './scratch.js';

function belongsTo(directory, pid) {
  try {
    return (
      readProc(`${pid}/environ`)?.includes(`HOME=${directory}`) ||
      readlinkSync(`/proc/${pid}/cwd`).startsWith(directory)
    );
  } catch {
    // The process has just exited, or belongs to another user.
    return false;
  }
}

export default function setup() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'hf-')));
  // One test runs as another user.
  chmodSync(directory, 0o711);
  process.env.TMPDIR = directory;
  return async () => {
    const left = () =>
      platform.hasProc
        ? allPids().filter((pid) => belongsTo(directory, pid))
        : pidsFromPs((command) => command.includes(`HOME=${directory}`), DIALECT.withEnvironment);
    await eventually('the last process', () => left().length === 0, 10_000).catch(() => {
      process.exitCode = 1;
      throw new Error(
        `Left running: ${left().map((pid) => `${pid} ${readArguments(pid)?.join(' ')}`)}`,
      );
    });
    rmSync(directory, { recursive: true, force: true });
  };
}
