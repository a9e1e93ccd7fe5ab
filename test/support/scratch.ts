// A scratch directory that acts as a user's home, and cleans up everything that ran in it.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { LocalServices } from '../../src/local/local-services.js';
import { obtainNatsServer } from '../../src/local/nats-program.js';
import { Layout } from '../../src/store/layout.js';
import { readProcessRecord } from '../../src/store/process-record.js';
import { sendSignal } from '../../src/system/process-identity.js';
import { listProcesses } from '../../src/system/process-table.js';
import { SessionProcesses } from '../../src/keeper/session-processes.js';
import { eventually, keepersOf } from './processes.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/holdfast.cjs');

/** The same program in the run's shared private copy, which saves each service from making its own. */
export const SERVICE_CLI = process.env.SERVICE_CLI ?? CLI;

export const NATS_SERVER = await obtainNatsServer(
  { 'nats.fetch': true, 'nats.server': process.env.HOLDFAST_NATS_SERVER },
  console.error,
);

function recordOf(directory) {
  try {
    return readProcessRecord(directory) ?? {};
  } catch {
    // A test corrupted the record. The session's processes can still be found by their environment.
    return {};
  }
}

export class Scratch {
  constructor({ homeName = 'state', env = {} } = {}) {
    this.directory = realpathSync(mkdtempSync(join(tmpdir(), 't-')));
    this.home = join(this.directory, homeName);
    this.user = join(this.directory, 'user');
    mkdirSync(this.user);
    this.layout = new Layout(this.home);
    /** Isolates tests from the real user's settings and login files. */
    this.env = {
      PATH: process.env.PATH,
      HOME: this.user,
      LANG: 'C.UTF-8',
      HOLDFAST_HOME: this.home,
      HOLDFAST_NATS_SERVER: NATS_SERVER,
      HOLDFAST_GATEWAY_PORT: '0',
      ...(process.env.HOLDFAST_PLATFORM && { HOLDFAST_PLATFORM: process.env.HOLDFAST_PLATFORM }),
      ...env,
    };
  }

  path(...names) {
    return join(this.directory, ...names);
  }

  async remove(beforeErasing) {
    await this.end(this.home);
    beforeErasing?.();
    rmSync(this.directory, { recursive: true, force: true });
  }

  /** Stops the services and kills the sessions. Fails unless the keepers then exit by themselves. */
  async end(home) {
    const layout = new Layout(home);
    await new LocalServices({ home }).stop();
    const keys = existsSync(layout.sessions) ? layout.storedSessions() : [];
    const finders = keys.map((key) => [
      new SessionProcesses(key.sessionId, home),
      recordOf(layout.session(key)),
    ]);
    await eventually('the sessions and their keepers to end', async () => {
      const table = await listProcesses();
      const pids = finders.flatMap(([finder, record]) => finder.find(table, record, false));
      for (const pid of pids) sendSignal(pid, 'SIGKILL');
      return pids.length === 0 && keepersOf(home).length === 0;
    });
  }
}
