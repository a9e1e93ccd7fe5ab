// The supervisor's entry point: locks the state directory and runs a supervisor in it. If the
// cluster forgets the node, it starts a new run under a new node id.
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
import type { NodeSetup } from './assemble-node.js';
import { NodeForgotten } from './cluster/registration.js';
import { Supervisor } from './supervisor.js';

async function runOnce(
  setup: Omit<NodeSetup, 'connections'>,
  signal: AbortSignal,
  onReady: () => void,
): Promise<void> {
  const { natsUrl, nodeFile, settings } = setup;
  const opened: NatsConnection[] = [];
  const open = async (purpose: string): Promise<NatsConnection> => {
    const name = `holdfast ${nodeFile.state.name} ${purpose}`;
    const connection = await openReconnectingConnection(natsUrl, name, {
      waitForServer: false,
      login: settings,
    });
    opened.push(connection);
    return connection;
  };
  try {
    const connections = { commands: await open('commands'), jetStream: await open('jetstream') };
    await new Supervisor({ ...setup, connections }).run(signal, onReady);
  } finally {
    await Promise.all(opened.map((connection) => connection.close()));
  }
}

/**
 * Runs until `signal` is aborted, and leaves every session running. Throws if it cannot continue.
 */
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
  // Shutdown writes files, so it must not begin if the state directory was moved or replaced.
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
        if (!(error instanceof NodeForgotten)) throw error;
        log.warn('the cluster has forgotten this node, so it ends its sessions and rejoins');
        nodeFile.resetIdentity();
      }
    }
  } finally {
    guard.check();
    guard.stop();
    lock.release();
  }
}
