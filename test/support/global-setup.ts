// Gives the run a temporary folder of its own, and fails it if any process outlives it.
import { mkdtempSync, readlinkSync, realpathSync, rmSync, chmodSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { platform } from '../../src/system/platform/index.js';
import { DIALECT } from '../../src/system/platform/tools.js';
import { readArguments, readProc } from '../../src/system/process-identity.js';
import { allPids, eventually, pidsFromPs } from './processes.js';
// This fetches nats-server once, if it must be, before the tests that need it begin.
import './scratch.js';

function belongsTo(folder, pid) {
  try {
    return (
      readProc(`${pid}/environ`)?.includes(`HOME=${folder}`) ||
      readlinkSync(`/proc/${pid}/cwd`).startsWith(folder)
    );
  } catch {
    // It has just ended, or is another user's.
    return false;
  }
}

export default function setup() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'hf-')));
  // One test runs as another user.
  chmodSync(folder, 0o711);
  process.env.TMPDIR = folder;
  return async () => {
    const left = () =>
      platform.hasProc
        ? allPids().filter((pid) => belongsTo(folder, pid))
        : pidsFromPs((command) => command.includes(`HOME=${folder}`), DIALECT.withEnvironment);
    await eventually('the last process', () => left().length === 0, 10_000).catch(() => {
      process.exitCode = 1;
      throw new Error(
        `Left running: ${left().map((pid) => `${pid} ${readArguments(pid)?.join(' ')}`)}`,
      );
    });
    rmSync(folder, { recursive: true, force: true });
  };
}
