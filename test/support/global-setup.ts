// Creates a temporary directory for the test run, and fails the run if it leaks a process.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readlinkSync, realpathSync, rmSync, chmodSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { platform } from '../../src/system/platform/index.js';
import { DIALECT } from '../../src/system/platform/system-commands.js';
import { readArguments, readProc } from '../../src/system/process-identity.js';
import { allPids, eventually, pidsFromPs } from './processes.js';
// Importing this downloads nats-server, if necessary, once before the tests start.
import { CLI } from './scratch.js';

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

/** Has the program make its private copy of the build, as every service does. Returns the copy's program. */
function copyBuild(directory) {
  const env = { HOME: directory, XDG_DATA_HOME: directory };
  execFileSync(process.execPath, [CLI, 'up', '--help'], { env });
  const builds = join(directory, 'holdfast/.builds');
  return join(builds, readdirSync(builds)[0], 'dist/holdfast.cjs');
}

export default function setup() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'hf-')));
  // One test runs as another user.
  chmodSync(directory, 0o711);
  process.env.TMPDIR = directory;
  process.env.SERVICE_CLI = copyBuild(directory);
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
