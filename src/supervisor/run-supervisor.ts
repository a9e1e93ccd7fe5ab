// Takes a state directory and runs its supervisor: again, as a new node, each time that it is forgotten.
import { hostname } from 'node:os';
import { openReconnectingConnection, type NatsConnection } from '../bus/connection.js';
import type { Settings } from '../config/settings.js';
import { toName } from '../protocol/names.js';
import { useStoredClock } from '../store/clock-file.js';
import { DiskReserve } from '../store/disk-reserve.js';
import { unshareFiles } from '../store/hard-links.js';
import { Layout } from '../store/layout.js';
import { NodeFile } from '../store/node-file.js';
import { guardStateDirectory } from '../store/state-guard.js';
import { emptyTrash } from '../store/trash.js';
import { createLogger } from '../system/logger.js';
import { acquireLock } from '../system/process-lock.js';
import { Forgotten } from './cluster/registration.js';
import { Supervisor, type SupervisorSetup } from './supervisor.js';

async function runOnce(
  setup: Omit<SupervisorSetup, 'commands' | 'copies'>,
  signal: AbortSignal,
  onReady: () => void,
): Promise<void> {
  const { natsUrl, nodeFile, settings: login } = setup;
  const connections: NatsConnection[] = [];
  const open = async (use: string): Promise<NatsConnection> => {
    const name = `holdfast ${nodeFile.state.name} ${use}`;
    const connection = await openReconnectingConnection(natsUrl, name, {
      waitForServer: false,
      login,
    });
    connections.push(connection);
    return connection;
  };
  try {
    const [commands, copies] = [await open('commands'), await open('copies')];
    await new Supervisor({ ...setup, commands, copies }).run(signal, onReady);
  } finally {
    await Promise.all(connections.map((connection) => connection.close()));
  }
}

/** Runs until `signal` is aborted, and leaves every session running. Throws if it can't go on. */
export async function runSupervisor(
  settings: Settings,
  natsUrl: string,
  signal: AbortSignal,
  onReady: () => void,
): Promise<void> {
  const layout = new Layout(settings.home);
  layout.create();
  const lock = new DiskReserve(layout).writeUsingReserve(() => acquireLock(layout.supervisorLock));
  if ('holder' in lock) {
    throw new Error(`A supervisor (pid ${lock.holder.pid}) already runs in ${layout.home}.`);
  }
  const guard = guardStateDirectory(layout, { needs: [lock.path] });
  signal.addEventListener('abort', guard.check);
  try {
    unshareFiles(layout);
    useStoredClock(layout);
    await emptyTrash(layout);
    const nodeFile = new NodeFile(layout, settings.node, toName(hostname().split('.')[0] ?? ''));
    const log = createLogger('supervisor', settings.logLevel);
    for (;;) {
      try {
        return await runOnce({ nodeFile, settings, layout, natsUrl, log }, signal, onReady);
      } catch (error) {
        if (!(error instanceof Forgotten)) throw error;
        log.warn('this node was forgotten, so it ends its sessions and joins again');
        nodeFile.resetIdentity();
      }
    }
  } finally {
    guard.check();
    guard.stop();
    lock.release();
  }
}
